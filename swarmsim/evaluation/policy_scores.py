"""`evaluate`, the one way in which every policy is scored."""

import warnings
from collections.abc import Callable

from swarmsim.config.documents import Overrides
from swarmsim.engine import using_backend
from swarmsim.errors import PolicyError
from swarmsim.evaluation.episodes import Budget, check_fits, run_episodes
from swarmsim.evaluation.results import Evaluation, Result
from swarmsim.evaluation.suites import Suite
from swarmsim.policies.certifying import Certified
from swarmsim.policies.names import load_policies
from swarmsim.support.checks import check_count
from swarmsim.support.limits import MAX_THREADS
from swarmsim.tasks.config import TaskSource
from swarmsim.tasks.feasibility import why_never_solved


def evaluate(
    policy: object,
    task: TaskSource | Suite,
    episodes: int | None = None,
    seed: int | None = None,
    *,
    split: str = "test",
    overrides: Overrides | None = None,
    batch_size: int | None = None,
    threads: int = 1,
    backend: str | None = None,
    budget: int | None = None,
    strict: bool = True,
    deterministic: bool = True,
    local: bool = False,
    trust: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Score policies on a fixed set of episodes. Episode k depends on the seed, split and k alone.

    Args:
        policy: Whatever `load_policy` takes, a list of those, or a mapping from their names.
        task: A built-in task's name, a YAML file, a dict, a `TaskConfig` or a suite's file.
        episodes: How many. By default 100, or all of a suite's.
        seed: Picks the episodes. By default 0, or the suite's.
        split: `test` or `validation`, which share no episode. Only `test` has what is `held_out`.
        overrides: Changes to the config, by dotted keys.
        batch_size: The worlds that are simulated at once. It changes only the speed.
        threads: Those that step a batch.
        backend: `cpu`, `cuda` or `python`.
        budget: The most calls that a planner may make to its model for one action.
        strict: Whether going over the budget fails the episode.
        deterministic: If false, SB3 models sample their actions.
        local: Run each policy on one herder's percept at a time, and refuse one that cannot be.
        trust: Whether to load SB3's zip files, which can run code.
        progress: Is called with the episodes done and the total.
    """
    suite = (
        task.changed(overrides, seed) if isinstance(task, Suite) else Suite(task, overrides, seed)
    )
    config, seeds = suite.config.for_split(split), suite.seeds(split, episodes)
    check_count("batch_size", 1 if batch_size is None else batch_size)
    check_count("threads", threads, MAX_THREADS)
    limit = Budget(calls=budget, strict=strict)
    policies = load_policies(policy, config, trust=trust, deterministic=deterministic)
    if not policies:
        raise PolicyError("name at least one policy")
    if not deterministic and not any(each.can_sample for each in policies):
        raise PolicyError("none of these policies can sample its actions, as an SB3 model can")
    if local:
        policies = list(map(Certified, policies))
    if never := why_never_solved(config):
        warnings.warn(str(never), stacklevel=2)

    with using_backend(backend):
        for each in policies[1:]:  # the first is about to be tried anyway
            check_fits(each, config)

    results: list[Result] = []
    for each in policies:
        rows = []
        with using_backend(backend):
            for batch in run_episodes(each, config, seeds, batch_size, threads, limit):
                rows += batch
                if progress:
                    progress(len(results) * len(seeds) + len(rows), len(policies) * len(seeds))
        results.append(Result(each.name, rows, config.task.horizon, getattr(each, "about", {})))
    return Evaluation(config, suite.seed, split, results)
