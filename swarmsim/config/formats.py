"""Every format that we write, with its version and the migrations of its older files."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swarmsim.config import migrations
from swarmsim.config.migrations import Content
from swarmsim.errors import ConfigError
from swarmsim.support.files import inert_cell, reading, write_text

MAX_JSON_BYTES = 500_000_000


@dataclass(frozen=True)
class Format:
    """A kind of file. Its content carries a `format_version`."""

    # The version that is written.
    version: int = 1
    # A file goes through the step under its own version, and then through those of later ones.
    steps: Mapping[int, Callable[[Content], Content]] = field(default_factory=dict)

    def check(self, version: object) -> None:
        if version not in range(1, self.version + 1):
            found = "is missing" if version is None else f"is {version!r}"
            problem = f"{found}, and this swarmsim reads version {self.version}"
            raise ConfigError(problem, ("format_version",))

    def stamped(self, content: Mapping[str, object]) -> Content:
        """The content, with the present version as its first key."""
        return {"format_version": self.version, **content}

    def upgraded(self, stored: Any) -> Content:
        """Stored content of any version so far, as the present version has it."""
        version = stored.get("format_version") if isinstance(stored, dict) else None
        self.check(version)
        for since, step in self.steps.items():
            if version <= since:  # type: ignore[operator]
                stored = step(stored)
        return stored | self.stamped({})

    def read(self, path: Path) -> Content:
        """The upgraded content of a JSON file."""
        with reading(path):
            try:
                return self.upgraded(_read_json(path))
            except ConfigError as error:
                raise ConfigError(error.problem, error.key, str(path)) from None

    def write(self, path: Path, content: Mapping[str, object]) -> None:
        """As JSON."""
        write_text(path, json.dumps(self.stamped(content), indent=1, allow_nan=False) + "\n")

    def write_csv(self, path: Path, rows: Iterable[Mapping[str, object]]) -> None:
        rows = list(map(self.stamped, rows))
        columns = list({column: None for row in rows for column in row})
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(inert_cell, columns))
        writer.writerows([inert_cell(row.get(column)) for column in columns] for row in rows)
        write_text(path, text.getvalue())


# Where a format has only gained keys, it has kept its version, and its step fills those in.
CONFIG = Format(2, {1: migrations.config_v1})
SUITE = Format(3, {1: migrations.suite_v1, 2: migrations.suite_v2})
RUN = Format(2, {1: migrations.run_v1})  # run.json
HISTORY = Format(1, {1: migrations.history_v1})
POLICY = Format(3, {1: migrations.policy_v1, 2: migrations.policy_v2})
MODEL_LABEL = Format(2, POLICY.steps)  # on the spaces of an SB3 model
EVALUATION = Format(1, {1: migrations.evaluation_v1})
NAMED_TEST = Format(1, {1: migrations.named_test_v1})
SWEEP = Format(1, {1: migrations.sweep_v1})
FIT = Format(1, {1: migrations.fit_v1})
LOG = Format(1, {1: migrations.log_v1})  # log.json
SUMMARY_TABLE = Format(2)  # which is never read back
RESUME = Format()
CONTROLLER = Format()  # best.json
EPISODES = Format()  # episode.json and episodes.csv
TRIAL = Format()
METHODS = Format()  # methods.json
BENCHMARK = Format()
ENTRY = Format()  # entry.json
COMPARISON = Format()
DRIVE_FIT = Format()  # drive.json
FIT_PATHS = Format()
LOGGED_SAMPLES = Format()
PAPER_TABLE = Format()
DATA_SET = Format()
GEOJSON = Format()
EXPORT = Format()  # controller.py and controller.npz


def _read_json(path: Path) -> object:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise ConfigError(f"larger than {MAX_JSON_BYTES:,} bytes")
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except ConfigError:
        raise
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> Content:
    content: Content = {}
    for key, value in pairs:
        if key in content:
            raise ConfigError(f"the key {key!r} is repeated")
        content[key] = value
    return content
