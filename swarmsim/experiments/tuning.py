"""Searching a controller's parameters on validation episodes."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from swarmsim.config import formats
from swarmsim.config.documents import Overrides
from swarmsim.controllers import Controller
from swarmsim.engine import Array, are_calls
from swarmsim.errors import ConfigError, OutputError, PolicyError, SwarmSimError
from swarmsim.evaluation.episodes import Episodes, Row, usual_batch
from swarmsim.evaluation.policy_scores import evaluate
from swarmsim.evaluation.results import Evaluation
from swarmsim.evaluation.suites import Suite
from swarmsim.experiments.gains import axes_of
from swarmsim.policies import load_policy
from swarmsim.policies.base import ControllerPolicy
from swarmsim.policies.candidates import Candidates
from swarmsim.support.checks import check_count
from swarmsim.support.files import check_writable
from swarmsim.support.limits import MAX_THREADS
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource

# The parameters in which a candidate differs from the given controller.
Changes = Mapping[str, Any]

# The candidates in a generation, and the best so far that go on to the final.
_POPULATION, _FINALISTS = 24, 7
# The final has so many times the episodes of the search, as its winners were partly lucky.
_MORE_EPISODES = 8
# The first generation lies about the given values, by up to this share of each axis.
_SPREAD = 0.6
# Once a candidate has solved every episode, others get so many times the steps of its longest.
_PATIENCE = 1.5


class Tuned(NamedTuple):
    """What `tune` or `evolve` found."""

    controller: Controller
    evaluation: Evaluation  # of the given controller and of the new one, on validation episodes


def loss_of(episode: Row, horizon: int) -> float:
    """The steps to success. A failure counts two horizons, and up to one more if it was far off."""
    if episode["success"]:
        return float(episode["length"])
    near = episode["lasted"] / horizon if "lasted" in episode else episode["fraction_captured"]
    return float(horizon * (3 - near))


class _Trials:
    """Scores variants of a controller on the same episodes, as many at once as suit a batch."""

    def __init__(self, given: Controller, config: TaskConfig, seeds: Array, threads: int) -> None:
        self._given, self._config, self._seeds, self._threads = given, config, seeds, threads
        policy = ControllerPolicy(given.replace())
        with (task := Task(config)).simulator:
            acting = Episodes(task, policy).acting
        worlds = usual_batch(policy, config, _POPULATION * len(seeds), threads)
        in_kernels = are_calls(acting.decide) and not acting.reset
        self._at_once = max(worlds // len(seeds), 1) if in_kernels else 1
        self._most_steps = math.inf
        self.losses: dict[tuple[Any, ...], float] = {}
        self._play([{}])

    def __call__(self, candidates: Sequence[Changes]) -> Array:
        keys = [tuple(each.items()) for each in candidates]
        new = [dict(key) for key in dict.fromkeys(keys) if key not in self.losses]
        for first in range(0, len(new), self._at_once):
            self._try(new[first : first + self._at_once])
        return np.array([self.losses[key] for key in keys])

    def _try(self, candidates: Sequence[Changes]) -> None:
        """One that the controller refuses, or that diverges, is worse than any other."""
        try:
            self._play(candidates)
        except SwarmSimError:
            if len(candidates) == 1:
                self.losses[tuple(candidates[0].items())] = 4.0 * self._config.task.horizon
            for each in candidates if len(candidates) > 1 else ():
                self._try([each])

    def _play(self, candidates: Sequence[Changes]) -> None:
        count, horizon = len(self._seeds), self._config.task.horizon
        policy = Candidates([self._given.replace(**each) for each in candidates], count)
        with (task := Task(self._config, len(candidates) * count, self._threads)).simulator:
            episodes = Episodes(task, policy)
            for step, _ in enumerate(episodes.play(np.tile(self._seeds, len(candidates)))):
                episodes.totals.running[:] &= step < self._most_steps
                policy.masks &= episodes.totals.running
            rows = episodes.rows()
        for n, changes in enumerate(candidates):
            own = rows[n * count : (n + 1) * count]
            self.losses[tuple(changes.items())] = sum(loss_of(x, horizon) for x in own) / count
            if all(each["success"] for each in own):
                longest = max(each["length"] for each in own)
                self._most_steps = min(self._most_steps, _PATIENCE * longest)

    def best(self, count: int) -> list[Changes]:
        return [dict(key) for key in sorted(self.losses, key=self.losses.__getitem__)[:count]]


def _search(
    trials: _Trials, given: Controller, generations: int, seed: int, report: Callable[[], None]
) -> None:
    axes, generator = axes_of(given), np.random.default_rng(seed)

    def changes_at(point: Array) -> Changes:
        values = {name: axis(x) for (name, axis), x in zip(axes.items(), point, strict=True)}
        return {name: value for name, value in values.items() if value != getattr(given, name)}

    def losses(points: Array) -> Array:
        report()
        return trials([changes_at(point) for point in points.T])

    spreads = np.linspace(0, _SPREAD, _POPULATION)[:, None]
    first = np.clip(spreads * generator.normal(size=(_POPULATION, len(axes))), -1, 1)
    differential_evolution(
        losses,
        [(-1, 1)] * len(axes),
        init=first,
        maxiter=generations - 1,
        mutation=(0.3, 0.8),
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=generator,
    )


def _without_idle_changes(trials: _Trials, changes: Changes) -> Changes:
    """A parameter that makes no difference in this task keeps its given value."""
    for name in list(changes):
        fewer = {key: value for key, value in changes.items() if key != name}
        loss, loss_without = trials([changes, fewer])
        changes = fewer if loss == loss_without else changes
    return changes


def check_new_file(path: Path) -> None:
    if path.suffix != ".json":
        raise OutputError(f"{path} must end in .json, by which it is known as a controller")
    if path.exists():
        raise OutputError(f"{path} already exists; choose another name")
    check_writable(path)


def tune(
    policy: object,
    task: TaskSource,
    out: str | Path | None = None,
    *,
    episodes: int = 32,
    generations: int = 20,
    seed: int | None = None,
    overrides: Overrides | None = None,
    threads: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Tuned:
    """Search all of a controller's parameters by differential evolution, on validation episodes.

    Args:
        policy: A controller, or its name, block or file. The search starts from its parameters.
        task: A built-in task's name, a YAML file, a dict, a `TaskConfig` or a suite's file.
        out: A new `.json` file for the result, which `load_policy` takes.
        episodes: For each candidate. The best few then play eight times as many.
        generations: Each has 24 candidates.
        seed: Picks the episodes and the search's draws. By default 0, or the suite's.
        overrides: Changes to the config, by dotted keys.
        threads: Those that step a batch.
        progress: Is called with the generations done and the total.

    Returns:
        The best `controller`, and an `evaluation` of the given one and of that.
    """
    suite = Suite(task, overrides, seed)
    config, seeds = suite.config, suite.seeds("validation", episodes)
    more_seeds = suite.seeds("validation", min(_MORE_EPISODES * episodes, suite.most("validation")))
    check_count("generations", generations)
    check_count("threads", threads, MAX_THREADS)
    if config.learner.team:
        raise ConfigError("must be herders, whose success is what is tuned", ("task", "learners"))
    loaded = load_policy(policy, config)
    if not isinstance(loaded, ControllerPolicy):
        raise PolicyError(f"{loaded.name!r} is no controller, so it has no parameters to tune")
    given = loaded.controller.in_units(config.scenario.units)
    if not axes_of(given):
        raise PolicyError(f"{loaded.name!r} has no numbers, flags or choices to tune")
    if out is not None:
        check_new_file(Path(out))

    done = iter(range(generations + 1))

    def report() -> None:
        if progress:
            progress(next(done), generations + 1)

    trials = _Trials(given, config, seeds, threads)
    _search(trials, given, generations, suite.seed, report)
    report()
    final = _Trials(given, config, more_seeds, threads)
    final(trials.best(_FINALISTS))
    best = given.replace(**_without_idle_changes(trials, final.best(1)[0]))

    if out is not None:
        about = {"task": config.name, "seed": suite.seed, "episodes": episodes}
        about |= {"generations": generations, "overrides": repr(dict(overrides or {}))}
        formats.CONTROLLER.write(Path(out), {"controller": best.to_config(), "tuned_on": about})
    pair = {loaded.name: given, "tuned": best}
    return Tuned(best, evaluate(pair, suite, len(more_seeds), split="validation", threads=threads))
