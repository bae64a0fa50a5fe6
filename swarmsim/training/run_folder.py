"""The files of a training run."""

import hashlib
import json
import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from swarmsim.archives import read_archive, write_archive
from swarmsim.config.yaml_io import read_yaml, to_yaml
from swarmsim.errors import ConfigError
from swarmsim.files import claim_folder, read_json, write_json, write_text
from swarmsim.kernels.compiler import Array

_LIBRARIES = "swarmsim", "numpy", "numba", "gymnasium", "stable-baselines3", "torch"


def fingerprint(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def first_difference(old: Any, new: Any, key: str = "") -> str | None:
    """The dotted key at which two configs first differ."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else key
    found = (first_difference(old.get(k), new.get(k), f"{key}.{k}".lstrip(".")) for k in old | new)
    return next(filter(None, found), None)


class RunFolder:
    """`resume.npz` is written last, so whatever it mentions is already on the disk."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        # It exists only while the run is finished.
        self.final = self.path / "final.npz"

    def create(self, config: dict[str, Any], seed: int) -> None:
        claim_folder(self.path, "choose another, or go on with --resume")
        self._describe(config, seed)

    def _describe(self, config: dict[str, Any], seed: int) -> None:
        versions = {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES}
        write_text(self.path / "config.yaml", to_yaml(config))
        write_json(
            self.path / "run.json", {"seed": seed, "command": sys.argv, "versions": versions}
        )

    def recorded(self) -> tuple[dict[str, Any], int] | None:
        """The config and seed of the run in this folder, if it got as far as writing them."""
        if not (self.path / "run.json").exists():
            return None
        return read_yaml(self.path / "config.yaml"), read_json(self.path / "run.json")["seed"]

    def reopen(self, config: dict[str, Any], seed: int) -> None:
        """Only the number of steps may differ from the run so far."""
        recorded = self.recorded()
        if recorded is None:
            if not (self.path / ".swarmsim").exists() or len(list(self.path.glob("[!.]*"))) > 1:
                raise ConfigError(f"there is no run to resume in {self.path}")
            self._describe(config, seed)
            return
        old, old_seed = recorded
        extended = old["training"]["steps"] != config["training"]["steps"]
        old["training"]["steps"] = config["training"]["steps"]
        if key := first_difference(old | {"seed": old_seed}, config | {"seed": seed}):
            raise ConfigError(
                f"differs from the run in {self.path}, so it cannot be resumed", (key,)
            )
        if extended:
            self.final.unlink(missing_ok=True)  # the last checkpoint is the same policy
            write_text(self.path / "config.yaml", to_yaml(config))

    def checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step-{step:09d}.npz"

    def discard_after(self, step: int) -> None:
        """Remove what a killed run wrote beyond its last whole checkpoint."""
        for path in self.path.glob("checkpoints/step-*.npz"):
            if path.name > self.checkpoint(step).name:
                path.unlink()
        for draft in self.path.rglob(".draft-*"):
            draft.unlink()

    def save_progress(self, progress: dict[str, Any], arrays: dict[str, Array]) -> None:
        write_archive(self.path / "resume.npz", progress, arrays)

    def load_progress(self) -> tuple[dict[str, Any], dict[str, Array]] | None:
        path = self.path / "resume.npz"
        return read_archive(path) if path.exists() else None
