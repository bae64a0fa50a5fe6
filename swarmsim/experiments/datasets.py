"""Episodes as a Minari data set, for imitation and offline learning."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.envs.registration import EnvSpec

from swarmsim.config import formats
from swarmsim.config.documents import Overrides, override
from swarmsim.engine import Array
from swarmsim.errors import ConfigError, OutputError
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.suites import Suite
from swarmsim.policies import Policy, load_policy
from swarmsim.policies.base import ControllerPolicy
from swarmsim.policies.experts import Demonstrator
from swarmsim.policies.mixed import Composite
from swarmsim.state.seeds import training_seeds
from swarmsim.support.checks import check_count
from swarmsim.support.files import writing
from swarmsim.support.folders import check_free, claim_folder
from swarmsim.tasks import Task
from swarmsim.tasks.config import TaskSource

if TYPE_CHECKING:
    from gymnasium import Space
    from minari import MinariDataset
    from minari.data_collector import EpisodeBuffer

_WORLDS = 32
# Minari's form of an id. A folder named `data` would make the one above it a data set.
_ID = re.compile(r"(?!(.*/)?data/)([-\w][-\w/]*[-\w]/)?[-\w]+-v\d+")


def collect(
    policy: object,
    task: TaskSource,
    episodes: int,
    out: str | Path,
    *,
    seed: int = 0,
    per_herder: bool = False,
    overrides: Overrides | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "MinariDataset":
    """Write a policy's episodes as a Minari data set, and return the `MinariDataset`.

    Args:
        policy: Whatever `load_policy` takes. A controller, a `MixedTeam` or a `Pool` acts through
            the task's encoding, and any other policy through its own.
        task: A built-in task's name, a YAML file, a dict, a `TaskConfig` or a suite's file.
        episodes: How many. They are training episodes, so no evaluation meets them.
        out: A new folder.
        seed: Picks the episodes.
        per_herder: Whether each herder's part of an episode is an episode of the data set.
        overrides: Changes to the config, by dotted keys.
        progress: Is called with the episodes done and the total.
    """
    try:
        import minari
        from minari.dataset.minari_storage import MinariStorage
    except ImportError:
        raise ConfigError("data sets need Minari: pip install 'swarmsim[minari]'") from None
    check_count("episodes", episodes)
    check_free(Path(out))
    name, config = _dataset_id(Path(out)), Suite(task, overrides).config
    actor: Policy = load_policy(policy, config)
    if isinstance(actor, ControllerPolicy | Composite):
        actor = Demonstrator(actor, per_herder)
    recorder = _Recorder(
        Task(config, 1 if actor.sequential else min(episodes, _WORLDS)), actor, per_herder
    )
    seeds, folder = training_seeds(seed, episodes), claim_folder(out)
    data = folder.resolve() / "data"  # Minari cannot measure a data set at a relative path
    planned = f"{episodes:,} episodes of {actor.name} on {config.name}"
    with writing(folder):
        storage = MinariStorage.new(data, *recorder.spaces(), recorder.spec())
        storage.update_metadata(
            {
                "dataset_id": name,
                "minari_version": minari.__version__,
                "algorithm_name": actor.name,
                "format_version": formats.DATA_SET.version,
                "complete": False,
                "description": f"UNFINISHED: it holds only some of {planned}.",
            }
        )
        try:
            for first in range(0, episodes, worlds := recorder.task.worlds):
                storage.update_episodes(recorder.record(seeds[first : first + worlds], first))
                if progress:
                    progress(min(first + worlds, episodes), episodes)
        except BaseException:
            print(f"The data set in {folder} is unfinished, and marked so.", file=sys.stderr)
            raise
        storage.update_metadata({"complete": True, "description": f"{planned}."})
    return minari.MinariDataset(storage)


def _dataset_id(folder: Path) -> str:
    """Among Minari's own data sets that is its path, and a bad one stops Minari listing any."""
    home = Path(os.environ.get("MINARI_DATASETS_PATH", Path.home() / ".minari" / "datasets"))
    for spelt in os.path.abspath, os.path.realpath:  # either may be reached through a link
        if (path := Path(spelt(folder))).is_relative_to(spelt(home)):
            if _ID.fullmatch(name := path.relative_to(spelt(home)).as_posix()):
                return name
            form = "NAME-v0 or GROUP/NAME-v0, in letters, digits, - and _, with no GROUP named data"
            raise OutputError(f"{folder} is among Minari's data sets in {home}; name it {form}")
    name = re.sub(r"[^-\w]", "_", folder.resolve().name)
    return name if _ID.fullmatch(name) else f"{name}-v0"


class _Recorder:
    def __init__(self, task: Task, policy: Policy, per_herder: bool) -> None:
        self.task, self._episodes = task, Episodes(task, policy)
        encoding = self._episodes.acting.encoding
        if encoding is None:
            raise ConfigError(f"{policy.name!r} has no observations or actions to keep")
        # A shared policy's rows, side by side, are what a `SwarmEnv` would give.
        encode = partial(task.encoding, encoding.observation, encoding.action, mute=encoding.mute)
        joint = encode()
        same = joint.observations.size == encoding.observations.size
        self._kept = encode(per_herder=True) if per_herder else joint
        if not same and self._kept.slots != encoding.slots:
            whose = "each herder" if encoding.per_herder else "the team"
            raise ConfigError(
                f"{policy.name!r} observes for {whose}, so per_herder must be {encoding.per_herder}"
            )
        self._acting, self._observe = encoding, task.simulator.schedule(encoding.observe)

    def spaces(self) -> tuple["Space", "Space"]:
        return self._kept.observation_space, self._kept.action_space

    def spec(self) -> EnvSpec | None:
        """No single env has one herder's part of an episode."""
        parts = {"observation": self._kept.observation, "action": self._kept.action}
        config = self.task.config
        own = {config.learner.key(name): part.to_config() for name, part in parts.items()}
        document = override(config.resolved(), dict.fromkeys(own))
        document = override(document, own)
        if self._kept.mute:
            document["task"]["messages"] = None
        keywords = json.loads(json.dumps({"task": document}, default=str))
        spec = EnvSpec("swarmsim/Task-v0", "swarmsim.envs:SwarmEnv", kwargs=keywords)
        return spec if self._kept.slots_per_world == 1 else None

    def _observations(self) -> Array:
        return self._acting.observations.reshape(self._kept.slots, -1).copy()

    def _absent(self) -> Array:
        return self.task.absent_slots(self._kept.slots_per_world, self._kept.per_herder)

    def _sample(self) -> tuple[Array, ...]:
        """What was observed and done before the last step, and what came of it."""
        task, kept, share = self.task, self._kept, self._kept.slots_per_world
        actions = self._acting.actions.reshape(kept.actions.shape).astype(kept.action_space.dtype)
        actions = actions if kept.actuator.choices else actions.clip(-1, 1)
        flags = (each.repeat(share) for each in (task.terminated, task.truncated))
        return self._observations(), self._absent(), actions, task.slot_rewards(share), *flags

    def record(self, seeds: Array, first: int) -> Iterator["EpisodeBuffer"]:
        from minari.data_collector import EpisodeBuffer

        playing = self._episodes.play(seeds, first)
        next(playing)
        first_absent = self._absent()
        observations, later_absent, *others = zip(*(self._sample() for _ in playing), strict=True)
        absent = np.stack([first_absent, *later_absent])
        self._observe.run()
        seen, columns = np.stack([*observations, self._observations()]), list(map(np.stack, others))
        _, _, terminated, truncated = columns
        terminated |= absent[1:]
        truncated &= ~absent[1:]
        for slot in range(len(seeds) * self._kept.slots_per_world):
            world = slot // self._kept.slots_per_world
            if len(steps := np.flatnonzero(~absent[: self._episodes.totals.length[world], slot])):
                own = (each[steps, slot] for each in columns)
                observed = seen[steps[0] : steps[-1] + 2, slot]
                yield EpisodeBuffer(None, int(seeds[world]), None, observed, *own, infos={})
