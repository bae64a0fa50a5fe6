"""Evaluating a policy again and again while it learns."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from swarmsim.config import formats
from swarmsim.config.documents import Document, Overrides
from swarmsim.errors import ConfigError, SwarmSimError, unknown
from swarmsim.evaluation.best import Candidate
from swarmsim.evaluation.metrics import METRICS, score_named
from swarmsim.evaluation.policy_scores import evaluate
from swarmsim.evaluation.replay import player_html, record_video
from swarmsim.evaluation.results import Result
from swarmsim.evaluation.statistics import Estimate
from swarmsim.evaluation.suites import Suite
from swarmsim.evaluation.tally import Tally
from swarmsim.policies import load_policy
from swarmsim.policies.loading import BEST_FILES
from swarmsim.support.checks import check_count
from swarmsim.support.files import check_writable, writing
from swarmsim.support.folders import claiming, refuse_existing
from swarmsim.support.origins import is_ours
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource

_FILES = "history.json", *BEST_FILES


@dataclass(frozen=True)
class EvalResult:
    """One evaluation in an `Evaluator`'s history.

    Attributes:
        step: The steps of training before it.
        rewards: Each episode's return.
        mean: Their mean.
        is_best: Whether it beat all earlier ones.
        summary: Each metric's `value`, with the `low` and `high` ends of its 95% interval.
    """

    step: int
    rewards: list[float]
    mean: float
    is_best: bool
    summary: dict[str, Estimate]


class Evaluator:
    """Scores a policy on the same validation episodes while it learns, and keeps the best.

    Args:
        task: A built-in task's name, a YAML file, a dict, a `TaskConfig` or a suite's file.
        every: The steps of training between two evaluations.
        run_dir: A folder for the history, the best policy and TensorBoard's logs.
        writer: Anything with TensorBoard's `add_scalar`, to take the scores instead.
        episodes: How many. By default 100, or all of a suite's.
        seed: Picks the episodes. By default 0, or the suite's.
        metric: What picks the best; later ones break ties. A tie between policies that mostly fail
            goes to the one that came nearest.
        overrides: Changes to the config, by dotted keys.
    """

    def __init__(
        self,
        task: TaskSource,
        every: int = 10_000,
        run_dir: str | Path | None = None,
        writer: Any = None,
        *,
        episodes: int | None = None,
        seed: int | None = None,
        metric: str | Sequence[str] = "return",
        overrides: Overrides | None = None,
    ) -> None:
        check_count("every", every)
        self.metrics = [metric] if isinstance(metric, str) else list(metric)
        self.suite = Suite(task, overrides, seed)
        self._signs = metric_signs(self.metrics, self.suite.config)
        self.episodes = len(self.suite.seeds("validation", episodes))
        self.every, self.writer = every, writer
        self.run_dir = None if run_dir is None else Path(run_dir)
        if self.run_dir is not None:
            refuse_existing(self.run_dir, _FILES)
            check_writable(self.run_dir, folder=True)
        Tally(Task(self.suite.config))  # refuses a task that cannot be scored
        self.history: list[EvalResult] = []
        self._best: Candidate | None = None

    @property
    def best_actor(self) -> Any:
        """A copy of the best policy as it was when it was scored."""
        return self._best and self._best.actor()

    @property
    def best(self) -> EvalResult | None:
        """The best evaluation so far, if there has been one."""
        return next((result for result in reversed(self.history) if result.is_best), None)

    @property
    def best_reward(self) -> float:
        """The mean return of `best_actor`."""
        return self.best.mean if self.best else -math.inf

    def _score(self, policy: object, episodes: int | None = None) -> Result:
        evaluation = evaluate(policy, self.suite, episodes or self.episodes, split="validation")
        return evaluation.results[0]

    def run(self, policy: object) -> list[float]:
        """Score a `policy` and return each episode's return. Nothing is recorded."""
        return self._score(policy).values("return").tolist()

    def is_due(self, steps: int) -> bool:
        """Whether, after these `steps` in all, `every` have passed since the last evaluation."""
        return steps - (self.history[-1].step if self.history else 0) >= self.every

    def run_if_needed(self, steps: int, policy: object) -> EvalResult | None:
        """`record` the `policy` if that is due after these `steps`, and else return None."""
        return self.record(steps, policy) if self.is_due(steps) else None

    def record(self, steps: int, policy: object) -> EvalResult:
        """Score the `policy` as it is after these `steps`, and add the result to the history."""
        loaded = load_policy(policy, self.suite.config)
        candidate, scored = Candidate(policy, loaded), self._score(loaded)
        rewards = scored.values("return")
        best, rank = self.best, self._rank(scored.summary, steps)
        is_best = not best or rank > self._rank(best.summary, best.step)
        result = EvalResult(
            int(steps), rewards.tolist(), rewards.mean().item(), is_best, scored.summary
        )
        if self.run_dir is not None and not self.history:
            with claiming(self.run_dir, _FILES):
                self.save_history(self.run_dir)
        self.history.append(result)
        if is_best:
            self._best = candidate
            candidate.keep(partial(self._replays, scored.episodes[0]))
        if self.run_dir is not None:
            if is_best:
                candidate.save(self.run_dir)
            self.save_history(self.run_dir)
        self._log(result)
        return result

    def _replays(self, first_episode: Document, policy: object) -> bool:
        return self._score(policy, 1).episodes == [first_episode]

    def _rank(self, summary: dict[str, Estimate], step: int) -> list[float]:
        """Until most episodes succeed, the steps to success tell nothing, and ties are common."""

        def signed(signs: Mapping[str, int]) -> list[float]:
            values = ((sign, summary[name]["value"]) for name, sign in signs.items())
            return [-math.inf if value is None else sign * value for sign, value in values]

        rank, config = signed(self._signs), self.suite.config
        if (summary["success_rate"]["value"] or 0) > 0.5:
            return [*rank, math.inf]
        if is_ours(type(config.task.success)):
            nearness = "lasted" if "lasted" in summary else "fraction_captured"
            return rank + signed({nearness: 1, "return": 1})
        # A user's rule may have nothing to do with the goal, or with our reward.
        own_reward = {} if is_ours(type(config.reward)) else {"return": 1}
        return [*rank, *signed({"gathering_steps": -1} | own_reward), step]

    def _log(self, result: EvalResult) -> None:
        values = {name: estimate["value"] for name, estimate in result.summary.items()}
        scalars = {f"eval/{name}": value for name, value in values.items() if value is not None}
        if self.writer is not None:
            for tag, value in scalars.items():
                self.writer.add_scalar(tag, value, result.step)
        elif self.run_dir is not None:
            _write_events(self.run_dir / "tensorboard", scalars, result.step)

    def save_history(self, folder: Path) -> None:
        """Write history.json in a `folder`."""
        entries = [vars(each) for each in self.history]
        formats.HISTORY.write(folder / "history.json", {"evaluations": entries})

    def visualize_best(self) -> Path | None:
        """In a notebook, show a player. In a script, write a video and return its path."""
        if self.best is None:
            raise SwarmSimError("there is no best policy until one has been evaluated")
        config, seed = self.suite.config, int(self.suite.seeds("validation", 1)[0])
        ipython = sys.modules.get("IPython")
        if ipython and hasattr(ipython.get_ipython(), "kernel"):
            from IPython.display import HTML, display

            display(HTML(player_html(load_policy(self.best_actor, config), config, seed)))
            return None
        if self.run_dir is None:
            raise SwarmSimError("give the Evaluator a run_dir to write its video to")
        path = self.run_dir / "videos" / f"best-{self.best.step}.mp4"
        return record_video(self.best_actor, config, path, seed=seed, split="validation")


def metric_signs(names: Sequence[str], config: TaskConfig) -> dict[str, int]:
    """For each name, 1 if more is better and -1 if less is."""
    known = list(METRICS)
    if set(names) - set(known):
        known += Tally(Task(config)).extras
    for name in (name for name in names if name not in known):
        raise ConfigError(unknown("metric", name, known))
    own = {name: 1 if each.better == "higher" else -1 for name, each in config.metrics.items()}
    return {name: own.get(name, score_named(name).sign) for name in names}


def _write_events(folder: Path, scalars: dict[str, float], step: int) -> None:
    """TensorBoard's own writer, which needs no torch."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
    with writing(folder):
        writer = EventFileWriter(str(folder))
        writer.add_event(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))
        writer.close()
