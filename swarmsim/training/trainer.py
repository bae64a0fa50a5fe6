"""Training a policy from a recipe."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from swarmsim.config.documents import Document, Overrides, load_document, override
from swarmsim.engine import using_backend
from swarmsim.errors import ConfigError
from swarmsim.evaluation import EvalResult, Evaluator
from swarmsim.evaluation.suites import Suite, is_suite_file
from swarmsim.policies.functions import global_generators_kept
from swarmsim.policies.network import Saved
from swarmsim.policies.saved import load_saved
from swarmsim.state.seeds import as_seeds, derived_seeds
from swarmsim.support.checks import check_count
from swarmsim.support.digests import digest_of_data, digests_of
from swarmsim.support.files import writing
from swarmsim.support.folders import check_free, claim_folder, locked
from swarmsim.support.limits import allowed_cpus
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource
from swarmsim.training.checkpoints import Checkpoints
from swarmsim.training.diagnosis import diagnose
from swarmsim.training.imitation import imitate
from swarmsim.training.learner import Learner
from swarmsim.training.plan import Plan, resolve_recipe
from swarmsim.training.recipe import Recipe
from swarmsim.training.resuming import check_same_run, continued, with_recorded_defaults
from swarmsim.training.run_folder import RunFolder
from swarmsim.training.weights import (
    export_reward_statistics,
    export_state,
    import_reward_statistics,
    import_state,
)

# Networks this small gain nothing from more.
_MOST_THREADS = 4
_IF_TAKEN = "choose another, or go on with --resume"
# Takes the steps done, the total, and the latest evaluation.
Progress = Callable[[int, int, EvalResult | None], None]
# A model's networks and optimisers, as `export_state` gives them.
Weights = tuple[Any, dict[str, Any]]


class _Stage(NamedTuple):
    task: TaskConfig
    end: int  # in herder-steps of the whole run


def train(
    task: TaskSource,
    out: str | Path,
    *,
    seed: int | None = None,
    steps: float | None = None,
    overrides: Overrides | None = None,
    resume: bool = False,
    backend: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Saved:
    """Train by the task's recipe, and return the best policy.

    Args:
        task: A built-in task's name, a YAML file, a dict, a `TaskConfig` or a suite's file.
        out: The run's folder. It must be new or empty, unless the run is resumed.
        seed: Of the weights and the episodes. By default 0, or that of the run that is resumed.
        steps: Herder-steps in all. By default the recipe's, or those of the run that is resumed.
        overrides: Changes to the config, by dotted keys.
        resume: Whether to go on from the last checkpoint in `out`.
        backend: `cpu`, `cuda` or `python`.
        threads: By default, the cores that the process may use, up to 4.
        progress: Is called after each update with the steps done, the total, and the latest
            `EvalResult` or None.
    """
    suite = Suite(task, overrides) if isinstance(task, str | Path) and is_suite_file(task) else None
    task = suite.for_training() if suite else task
    folder, config = RunFolder(out), TaskConfig.load(task, overrides)
    if not resume:
        check_free(folder.path, _IF_TAKEN)
    # A resumed run takes the task's steps only if they have been edited, or overridden.
    task_steps = _steps_in(task.document if isinstance(task, TaskConfig) else load_document(task))
    if threads is None:
        threads = min(torch.get_num_threads(), allowed_cpus(), _MOST_THREADS)
    check_count("threads", threads)
    with (
        using_backend(backend),
        global_generators_kept(),
        _torch_threads(threads),
        ExitStack() as held,
    ):
        if resume:
            folder.check_resumable()
            held.enter_context(locked(folder.path))
        recorded = folder.recorded() if resume else None
        if recorded:
            old_config, about = recorded
            seed = about["seed"] if seed is None else seed
            if about.get("keeps_recorded_defaults"):
                config = with_recorded_defaults(config, old_config)
            if steps is None and about["task_steps"] == task_steps and not _sets_steps(overrides):
                steps = _steps_in(old_config.document)
        if suite and suite.seed and _takes_seed(config, recorded[0] if recorded else None):
            config = TaskConfig.load(config, {"training.validation.seed": suite.seed})
        if steps is not None:
            config = TaskConfig.load(config, {"training.steps": steps})
        trainer = Trainer(Plan.of(config), folder, int(as_seeds([seed or 0])[0]), progress)
        if recorded:
            trainer.reopen(*recorded, task_steps)
        else:
            trainer.prepare()
            if not resume:
                claim_folder(folder.path, _IF_TAKEN)
                held.enter_context(locked(folder.path))
            trainer.begin(task_steps)
        return trainer.run()


def _steps_in(document: Mapping[str, Any]) -> Any:
    training = document.get("training")
    return training.get("steps", Recipe.steps) if isinstance(training, Mapping) else Recipe.steps


def _takes_seed(config: TaskConfig, recorded: TaskConfig | None) -> bool:
    """Whether it validates on its suite's episodes. A run that began on others keeps to those."""
    began_so = recorded is None or resolve_recipe(recorded).validation.seed is not None
    return began_so and resolve_recipe(config).validation.seed is None


def _sets_steps(overrides: Overrides | None) -> bool:
    return "steps" in (override({}, overrides).get("training") or {})


def dry_run(plan: Plan) -> None:
    """Raise the error that training would begin with, if any."""
    with global_generators_kept():
        Trainer(plan, RunFolder(""), 0, None).prepare()


@contextmanager
def _torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Trainer:
    """Runs the stages of a plan, and leaves a checkpoint with each evaluation."""

    def __init__(self, plan: Plan, folder: RunFolder, seed: int, progress: Progress | None) -> None:
        self.plan, self.folder, self.seed, self.progress = plan, folder, seed, progress
        validation = plan.recipe.validation
        every = validation.every or max(1, plan.recipe.steps // 10)
        self.evaluator = Evaluator(
            plan.config,
            every,
            episodes=validation.episodes,
            seed=validation.seed,
            metric=validation.best_by,
        )
        self.steps = 0
        self._clock_start = time.perf_counter()
        self._checkpoints = Checkpoints(folder, self.evaluator)
        self._finished = False
        self._learner: Learner

    @property
    def recipe(self) -> Recipe:
        return self.plan.recipe

    @property
    def model(self) -> Any:
        return self._learner.model

    def prepare(self, weights: Weights | None = None) -> None:
        """Make the learner of the next stage, and meet any misfit before anything is written."""
        with self.plan.config.locating_errors("training"):
            if weights is None and self.recipe.start_from:
                weights = self._weights_of(self.recipe.start_from)
            stages, scored_on = self._stages_left(), Task(self.plan.config)
            self._learner = self._new_learner(stages[0], self.steps, weights)
            with global_generators_kept():
                self._try_out(self._learner, scored_on)
                for before, stage in pairwise(stages):
                    later = self._new_learner(stage, before.end, export_state(self.model))
                    self._try_out(later, scored_on)

    def begin(self, task_steps: int) -> None:
        """Describe a new run in its folder."""
        document = self.plan.document
        # The run that it starts from is needed only once, and may change afterwards.
        files = digests_of(document | {"training": document["training"] | {"start_from": None}})
        self.folder.describe(
            document, seed=self.seed, task_steps=task_steps, shares=self.recipe.shares, files=files
        )

    def reopen(self, old_config: TaskConfig, about: Document, task_steps: int) -> None:
        """Go on from the folder's latest checkpoint. Nothing is written until all is checked."""
        folder, earlier = self.folder, Plan.of(old_config)
        saved = folder.load_progress()
        saved_steps = saved[0]["steps"] if saved else 0
        later = self._checkpoints.later_than(saved_steps)
        self.steps = max([saved_steps, *later])
        check_same_run(self.plan, self.seed, earlier, about, folder.path)
        self.plan = continued(self.plan, earlier, self.steps, folder.path)
        self.prepare((saved[0]["model"], saved[1]) if saved else None)
        if saved:
            self._restore(saved[0])
        same_length = self.recipe.steps == earlier.recipe.steps
        self._finished = same_length and about["finished"] and folder.final.exists()
        if self._finished:
            return
        folder.remove_drafts()
        if saved:
            self._catch_up(later)
        record = {"from_step": self.steps, "steps": self.recipe.steps, "command": sys.argv}
        folder.amend(
            finished=False,
            task_steps=task_steps,
            shares=about["shares"] or earlier.recipe.shares,
            resumes=[*about["resumes"], record],
            shortfall=None,
        )
        folder.write_config(self.plan.document)

    def run(self) -> Saved:
        if self._finished:
            return self._checkpoints.best()
        print(self.plan.summary(), file=sys.stderr)
        with writing(self.folder.path), closing(self._open_logs()) as logs:
            for number, stage in enumerate(self._stages_left()):
                if number:
                    self._learner = self._new_learner(stage, self.steps, export_state(self.model))
                self._learn(stage.end, logs)
            if not self.evaluator.history or self.evaluator.history[-1].step < self.steps:
                self._checkpoint()
                self._report()
        self._checkpoints.finish(self._network())
        if shortfall := diagnose(self.evaluator):
            self.folder.amend(shortfall=shortfall)
            print(shortfall, file=sys.stderr)
        return self._checkpoints.best()

    def _stages_left(self) -> list[_Stage]:
        """With no steps left, that is the last one, whose learner holds the final weights."""
        ends = [*self.recipe.stage_ends(), self.recipe.steps]
        stages = list(map(_Stage, self.plan.curriculum, ends))
        # A stage that ends where the one before it does has no steps.
        starts = [max(self.steps, end) for end in [0, *ends[:-1]]]
        left = [stage for stage, start in zip(stages, starts, strict=True) if stage.end > start]
        return left or stages[-1:]

    def _seed_at(self, steps: int) -> int:
        return int(derived_seeds(as_seeds([self.seed]), "stage", np.array([steps]))[0]) % 2**32

    def _new_learner(self, stage: _Stage, steps: int, weights: Weights | None) -> Learner:
        learner = Learner(self.plan, stage.task, self._seed_at(steps), steps, stage.end)
        if weights:
            import_state(learner.model, *weights)
        return learner

    def _try_out(self, learner: Learner, scored_on: Task) -> None:
        """Its episodes must start, and its policy must fit the task that it is scored on."""
        learner.env.reset()
        learner.env.seed(self._seed_at(learner.steps))  # so that training starts from these again
        if self.recipe.imitate:
            learner.env.expert(self.recipe.imitate.expert)
        learner.network({}).stages(scored_on)

    def _weights_of(self, run: Path) -> Weights:
        saved = RunFolder(run).load_progress()
        if saved is None:
            raise ConfigError(f"{run} is not a run folder with a checkpoint", ("start_from",))
        # The weights fit either activation, but would be another function.
        recorded = RunFolder(run).recorded()
        if recorded and (used := resolve_recipe(recorded[0]).activation) != self.recipe.activation:
            raise ConfigError(f"must be {used}, as in {run}, to start from it", ("activation",))
        return saved[0]["model"], saved[1]

    def _restore(self, progress: dict[str, Any]) -> None:
        import_reward_statistics(self.model, progress.get("reward_statistics"))
        self._clock_start -= progress["seconds"]
        self._checkpoints.load_history(progress["history"])

    def _catch_up(self, later: dict[int, Path]) -> None:
        """Make the files agree with resume.npz, or go on from any checkpoints `later` than it."""
        for steps, path in later.items():
            self._learner.load(network := load_saved(path))
            if self.evaluator.history[-1].step < steps:
                self.evaluator.record(steps, network)
        if self.evaluator.history[-1].step > self.steps:
            raise ConfigError(f"resume.npz in {self.folder.path} is older than the run's history")
        if not self.folder.checkpoint(self.steps).exists():
            self._checkpoints.keep(self._network())
        self._checkpoints.best()
        self._checkpoints.save_history()

    def _open_logs(self) -> Logger:
        output = TensorBoardOutputFormat(str(self.folder.path / "tensorboard"))
        self.evaluator.writer = output.writer
        return Logger(None, [output])

    def _learn(self, end: int, logs: Logger) -> None:
        if end <= self.steps:
            return
        if self._is_due():  # as at step 0, before any imitation
            self._checkpoint()
        if self.steps == 0 and (lesson := self.recipe.imitate):
            imitate(self.model, lesson.expert, self.recipe.imitation_steps)
        # A run that is shorter than one rollout still gets one.
        fewest = 1 if self.steps == 0 and end == self.recipe.steps else 0
        self._learner.learn(logs, self._between_updates, fewest)

    def _between_updates(self) -> None:
        self.steps = self._learner.steps
        if self._is_due():
            self._checkpoint()
        self._report()

    def _is_due(self) -> bool:
        last = self.evaluator.history[-1].step if self.evaluator.history else -1
        asked = any(last < step <= self.steps for step in self.recipe.validation.also_at)
        return asked or self.evaluator.is_due(self.steps)

    def _report(self) -> None:
        if self.progress:
            self.progress(self.steps, self.recipe.steps, self._checkpoints.latest)

    def _network(self) -> Saved:
        recipe = digest_of_data(self.plan.document)
        about = {"task": self.plan.config.name, "recipe": recipe, "seed": self.seed}
        if (side := self.plan.config.learner).team:
            about["team"] = side.populations[0]
        return self._learner.network(about | {"steps": self.steps})

    def _checkpoint(self) -> None:
        network = self._network()
        self.evaluator.record(self.steps, network)
        self.evaluator.writer.flush()
        outline, arrays = export_state(self.model)
        history = [vars(result) for result in self.evaluator.history]
        seconds = time.perf_counter() - self._clock_start
        progress = {"steps": self.steps, "seconds": seconds, "history": history, "model": outline}
        progress["reward_statistics"] = export_reward_statistics(self.model)
        self.folder.save_progress(progress, arrays)
        self._checkpoints.keep(network)
