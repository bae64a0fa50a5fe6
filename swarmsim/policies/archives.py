"""Arrays and a JSON description in one NPZ file, with nothing pickled."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config.documents import Document, traced
from swarmsim.config.formats import Format
from swarmsim.config.tables import npz_arrays
from swarmsim.engine import Array
from swarmsim.support.files import atomic, reading

MAX_BYTES = 2_000_000_000
_DESCRIPTION = "description.json"


def write_archive(
    path: Path, format: Format, description: Mapping[str, object], arrays: Mapping[str, Any]
) -> None:
    text = json.dumps(format.stamped(description), indent=1)
    with atomic(path) as draft:
        with draft.open("wb") as file:
            np.savez(file, **arrays)
        with zipfile.ZipFile(draft, "a") as archive:
            archive.writestr(zipfile.ZipInfo(_DESCRIPTION), text)


def read_archive(path: Path, format: Format, advice: str = "") -> tuple[Document, dict[str, Array]]:
    with reading(path, advice), traced({}, str(path)), npz_arrays(path, MAX_BYTES) as arrays:
        description = format.upgraded(json.loads(bytes(arrays[_DESCRIPTION])))
        return description, {name: arrays[name] for name in arrays if name != _DESCRIPTION}
