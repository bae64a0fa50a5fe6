"""The files of a training run."""

import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from swarmsim.config import formats
from swarmsim.config.documents import Document
from swarmsim.config.yaml_io import to_yaml
from swarmsim.engine import Array
from swarmsim.errors import ConfigError
from swarmsim.policies.archives import read_archive, write_archive
from swarmsim.support.files import reading, write_text
from swarmsim.support.folders import MARKER
from swarmsim.tasks import TaskConfig

_LIBRARIES = "swarmsim", "numpy", "numba", "gymnasium", "stable-baselines3", "torch"


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


class RunFolder:
    """`resume.npz` is written first, and a checkpoint's other files can be made again from it."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.best, self.final = self.path / "best.npz", self.path / "final.npz"
        self._about, self._progress = self.path / "run.json", self.path / "resume.npz"

    def describe(self, config: Document, **about: object) -> None:
        versions = library_versions()
        self.write_config(config)
        state: dict[str, Any] = {"finished": False, "resumes": [], "shortfall": None}
        formats.RUN.write(self._about, {"command": sys.argv, "versions": versions} | about | state)

    def write_config(self, config: Document) -> None:
        write_text(self.path / "config.yaml", to_yaml(config))

    def amend(self, **changes: object) -> None:
        formats.RUN.write(self._about, formats.RUN.read(self._about) | changes)

    def check_resumable(self) -> None:
        """It holds a run, or one was stopped before it had described itself."""
        names = {path.name for path in self.path.glob("[!.]*")}
        begun = (self.path / MARKER).exists() and names <= {"config.yaml"}
        if not (self._about.exists() or begun):
            raise ConfigError(f"there is no run to resume in {self.path}")

    def recorded(self) -> tuple[TaskConfig, dict[str, Any]] | None:
        """The config and the content of run.json, if the run got as far as writing them."""
        if not self._about.exists():
            return None
        about = formats.RUN.read(self._about)
        with reading(self._about):
            about["seed"] = int(about["seed"])
        return TaskConfig.load(self.path / "config.yaml"), about

    def shortfall(self) -> str | None:
        """What a reader must be told: that the run is unfinished, or ended far below a baseline."""
        if not self._about.exists():
            return None
        about = formats.RUN.read(self._about)
        return about["shortfall"] if about["finished"] else "This run is unfinished."

    def checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step-{step:09d}.npz"

    def remove_drafts(self) -> None:
        """Those that a killed run left half written."""
        for draft in self.path.rglob(".draft-*"):
            draft.unlink()

    def save_progress(self, progress: Document, arrays: dict[str, Array]) -> None:
        write_archive(self._progress, formats.RESUME, progress, arrays)

    def load_progress(self) -> tuple[Document, dict[str, Array]] | None:
        """None if there is no checkpoint yet."""
        advice = "; put back a copy, or train in a new folder. The saved policies still work"
        if self._progress.exists():
            return read_archive(self._progress, formats.RESUME, advice)
        if any(self.path.rglob("*.npz")) or (self.path / "history.json").exists():
            raise ConfigError(
                f"it is missing, so the run cannot go on{advice}", source=str(self._progress)
            )
        return None
