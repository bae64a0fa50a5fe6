"""Learning the weights of `Evolved` by an evolution strategy, with a candidate in each world."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from swarmsim.config import formats
from swarmsim.config.component import parameters_of
from swarmsim.config.documents import Overrides
from swarmsim.controllers import Assign, Evolved
from swarmsim.controllers.evolved import SHAPE
from swarmsim.engine import Array, zeros
from swarmsim.errors import ConfigError, PolicyError
from swarmsim.evaluation.episodes import Episodes
from swarmsim.evaluation.policy_scores import evaluate
from swarmsim.evaluation.suites import Suite
from swarmsim.experiments.tuning import Tuned, check_new_file, loss_of
from swarmsim.policies import load_policy
from swarmsim.policies.base import ControllerPolicy
from swarmsim.state.seeds import drawn_seeds
from swarmsim.support.checks import check_count
from swarmsim.support.limits import MAX_THREADS
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource

# The standard deviation of a candidate's weights about the mean.
_SPREAD = 0.1
# That of a step of the mean, if the ranks were pure chance. It falls to a tenth.
_FIRST_STEP = 0.04
# A generation ends when only this share of its episodes go on. Those rank below every success.
_STRAGGLERS = 0.1
# The weights that are kept have so many decimals.
_DECIMALS = 3


def ascend(
    losses: Callable[[Array], Array],
    start: Array,
    population: int,
    generations: int,
    generator: np.random.Generator,
) -> Array:
    """The strategy of Salimans et al. (2017), with mirrored pairs, ranks and normalised steps.

    `losses` takes candidates along a last axis, in which each pair lies side by side.
    """
    mean = start.copy()
    for step in np.linspace(_FIRST_STEP, _FIRST_STEP / 10, generations):
        noise = generator.standard_normal((*mean.shape, population // 2))
        mirrored = np.stack([noise, -noise], axis=-1).reshape(*mean.shape, population)
        ranks = rankdata(losses(mean[..., None] + _SPREAD * mirrored))
        gains = ranks[1::2] - ranks[::2]
        mean += step * (noise * gains).sum(axis=-1) / max(np.sqrt((gains**2).sum()), 1)
    return mean


def _losses(episodes: Episodes, seeds: Array) -> Array:
    running, horizon = episodes.totals.running, episodes.task.rules.horizon
    for _ in episodes.play(seeds):
        if running.sum() <= _STRAGGLERS * len(seeds):
            running[:] = False
    return np.array([loss_of(x, horizon) + horizon * x.get("failed", 0) for x in episodes.rows()])


def _starting_point(policy: object, config: TaskConfig) -> Evolved:
    if config.learner.team:
        raise ConfigError("must be herders, whose success is what evolves", ("task", "learners"))
    loaded = load_policy(policy, config)
    controller = getattr(loaded, "controller", None)
    if controller is None or type(controller) not in (Assign, Evolved):
        raise PolicyError(f"evolve starts from assign or evolved, and {loaded.name!r} is neither")
    given = controller.in_units(config.scenario.units)
    return Evolved(**{name: getattr(given, name) for name in parameters_of(type(given))})


def evolve(
    policy: object,
    task: TaskSource,
    out: str | Path | None = None,
    *,
    population: int = 128,
    generations: int = 100,
    episodes: int = 256,
    seed: int | None = None,
    overrides: Overrides | None = None,
    threads: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Tuned:
    """Learn a correction to `assign` from the time to success alone, on training episodes.

    Args:
        policy: `assign` or `evolved`, or a block or file of either, from which it starts.
        task: A built-in task's name, a YAML file, a dict, a `TaskConfig` or a suite's file.
        out: A new `.json` file for the result, which `load_policy` takes.
        population: The candidates in a generation, an even number. Each plays one episode.
        generations: The number of steps that the weights take.
        episodes: The validation episodes on which the result must beat its start, or that is kept.
        seed: Picks the episodes and the candidates. By default 0, or the suite's.
        overrides: Changes to the config, by dotted keys.
        threads: Those that step a batch. The result does not depend on them.
        progress: Is called with the generations done and the total.

    Returns:
        The better `controller`, and an `evaluation` of the `start` and of the `evolved` one.
    """
    suite = Suite(task, overrides, seed)
    config = suite.config
    suite.seeds("validation", episodes)  # which refuses a bad number
    check_count("population", population)
    check_count("generations", generations)
    check_count("threads", threads, MAX_THREADS)
    if population % 2:
        raise ConfigError("must be even, as candidates come in pairs", ("population",))
    start = _starting_point(policy, config)
    if out is not None:
        check_new_file(Path(out))

    generator, done = np.random.default_rng(suite.seed), iter(range(generations))
    with (batch := Task(config, population, threads)).simulator:
        in_play = zeros(*SHAPE, population)
        playing = Episodes(batch, ControllerPolicy(start.varied(in_play)))

        def losses(candidates: Array) -> Array:
            if progress:
                progress(next(done), generations)
            in_play[...] = candidates
            return _losses(playing, drawn_seeds(generator, population // 2).repeat(2))

        first = np.array(start.weights or np.zeros(SHAPE))
        weights = ascend(losses, first, population, generations, generator)

    pair = {"start": start, "evolved": start.replace(weights=weights.round(_DECIMALS).tolist())}
    evaluation = evaluate(pair, suite, episodes, split="validation", threads=threads)
    totals = [sum(loss_of(x, config.task.horizon) for x in y.episodes) for y in evaluation.results]
    best = pair["evolved" if totals[1] < totals[0] else "start"]
    if best is start:
        warnings.warn("the start did as well on validation, so it is kept", stacklevel=2)
    if out is not None:
        about = {"task": config.name, "seed": suite.seed, "population": population}
        about |= {"generations": generations, "overrides": repr(dict(overrides or {}))}
        formats.CONTROLLER.write(Path(out), {"controller": best.to_config(), "evolved_on": about})
    return Tuned(best, evaluation)
