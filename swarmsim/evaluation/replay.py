"""Single episodes, to watch or to film."""

import base64
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from swarmsim.config.documents import Overrides
from swarmsim.engine import Array
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.suites import Suite
from swarmsim.policies import Policy
from swarmsim.policies.names import is_named, load_policies
from swarmsim.renderers import write_video
from swarmsim.renderers.video import check_video_path
from swarmsim.state.seeds import as_seeds
from swarmsim.support.checks import check_count
from swarmsim.support.files import check_writable
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource

# However long an episode is, a notebook holds no more frames than this.
PLAYER_FRAMES = 500
_PLAYER_FPS = 25
_PLAYER = """<div>
<video src="data:video/mp4;base64,{video}" controls loop muted style="display:block"
 ontimeupdate="this.nextElementSibling.value = this.currentTime / this.duration"></video>
<input type="range" min="0" max="1" step="any" value="0" aria-label="time" style="width:{width}px"
 oninput="const v = this.previousElementSibling;
  v.pause(); v.currentTime = this.value * v.duration">
</div>"""


def film(episodes: Episodes, seed: int, every: int = 1, label: str = "") -> Iterator[Array]:
    """Play one episode, giving a frame at its start, after `every` steps and at its end."""
    simulator = episodes.task.simulator
    renderer: Any = simulator.renderer
    for step, _ in enumerate(episodes.play(as_seeds([seed]))):
        if step % every == 0 or not episodes.totals.running[0]:
            yield renderer.draw(replace(simulator.scene(), label=label))


def _side_by_side(films: Sequence[Iterator[Array]]) -> Iterator[Array]:
    """A film that ends early stays on its last frame."""
    shown: list[Any] = [None] * len(films)
    for frames in zip_longest(*films):
        shown = [old if new is None else new for old, new in zip(shown, frames, strict=True)]
        yield np.hstack(shown)


def record_video(
    policy: object,
    task: TaskSource,
    path: str | Path,
    *,
    seed: int = 0,
    split: str = "test",
    every: int = 1,
    fps: float | None = None,
    overrides: Overrides | None = None,
    trust: bool = False,
) -> Path:
    """Film one episode, and return the file's path.

    Args:
        policy: As for `evaluate`. Several are filmed side by side.
        task: A built-in task's name, a YAML file, a dict, a `TaskConfig` or a suite's file.
        path: The MP4 or GIF file to write.
        seed: That of the episode, as in a row of an evaluation.
        split: That of the evaluation, which matters if the task has a `held_out` section.
        every: The steps between two frames.
        fps: Frames for each second of video. By default, the simulator's.
        overrides: Changes to the config, by dotted keys.
        trust: Whether to load SB3's zip files, which can run code.
    """
    check_count("every", every)
    check_writable(check_video_path(path))
    config = Suite(task, overrides).config.for_split(split)
    several = isinstance(policy, list | tuple) or is_named(policy)
    runs = [Episodes(Task(config), each) for each in load_policies(policy, config, trust=trust)]
    films = [film(run, seed, every, run.policy.name if several else "") for run in runs]
    return write_video(_side_by_side(films), path, fps or runs[0].task.simulator.frames_per_second)


def player_html(policy: Policy, config: TaskConfig, seed: int) -> str:
    """A video of one episode with a slider, as HTML that needs no other file."""
    episodes = Episodes(Task(config), policy)
    points = sum(1 for _ in episodes.play(as_seeds([seed])))
    frames = film(episodes, seed, math.ceil(points / (PLAYER_FRAMES - 1)))
    with tempfile.TemporaryDirectory() as folder:
        video = write_video(frames, Path(folder) / "episode.mp4", _PLAYER_FPS).read_bytes()
    width = getattr(config.renderer, "dimensions", (512,))[0]
    return _PLAYER.format(video=base64.b64encode(video).decode(), width=width)
