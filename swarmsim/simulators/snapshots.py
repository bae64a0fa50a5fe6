"""Telling whether a snapshot is of a simulator's own task."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np

from swarmsim.config.documents import Document
from swarmsim.engine import Array
from swarmsim.errors import ConfigError


def task_digest(config: Document) -> Array:
    """Bytes that tell whether two configs' episodes go the same way, up to their horizons."""
    sections = {name: config.get(name) for name in ("integrator", "environment", "reward")}
    sections |= {name: [*config[name].values()] for name in ("populations", "interactions")}
    sections |= {"events": config["events"]} if "events" in config else {}
    sections["task"] = config["task"] | dict.fromkeys(("horizon", "heuristic", "escape_radius"))
    metrics = config.get("metrics", {})
    if limited := [metrics[name] for name in config["task"].get("limits", ()) if name in metrics]:
        sections["metrics"] = limited
    text = json.dumps(sections, default=lambda value: getattr(value, "tolist", type(None))())
    return np.frombuffer(hashlib.sha256(text.encode()).digest(), np.uint8)


def check_snapshot(snapshot: object, digest: Array) -> None:
    if not isinstance(snapshot, Mapping) or "task" not in snapshot:
        raise ConfigError(f"expected a snapshot, found {snapshot!r:.60}")
    if not np.array_equal(snapshot["task"], digest):
        raise ConfigError("this snapshot is of another task: its physics, rules or reward differ")
