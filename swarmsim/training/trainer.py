"""Training a policy from a recipe."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.vec_env import VecNormalize

from swarmsim.envs.sb3 import SwarmVecEnv, make_vec_env
from swarmsim.errors import ConfigError
from swarmsim.evaluation import EvalResult, Evaluator
from swarmsim.evaluation.figures import learning_curve
from swarmsim.files import writing
from swarmsim.policies import Network
from swarmsim.policies.functions import global_generators_kept
from swarmsim.policies.sb3 import to_network
from swarmsim.renderers.plots import save_figure
from swarmsim.seeds import as_seeds, derived_seeds
from swarmsim.tasks import Task, TaskConfig
from swarmsim.tasks.config import TaskSource
from swarmsim.training import algorithms
from swarmsim.training.callback import EvaluatorCallback
from swarmsim.training.recipe import Recipe
from swarmsim.training.run_folder import RunFolder, fingerprint
from swarmsim.training.weights import export_state, import_state

# Takes the steps done, the total, and the latest evaluation.
Progress = Callable[[int, int, EvalResult | None], None]


def train(
    task: TaskSource,
    out: str | Path,
    *,
    seed: int | None = None,
    steps: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: Progress | None = None,
) -> Network:
    """Train by the task's recipe in the new folder `out`, and return the best policy.

    `steps` counts herder-steps. A resumed run keeps its own seed and steps unless given others.
    """
    folder = RunFolder(out)
    if resume and (recorded := folder.recorded()):
        steps = recorded[0]["training"]["steps"] if steps is None else steps
        seed = recorded[1] if seed is None else seed
    changes = dict(overrides or {}) | ({} if steps is None else {"training.steps": steps})
    with global_generators_kept(), _one_torch_thread():
        trainer = Trainer(
            TaskConfig.load(task, changes), folder, int(as_seeds([seed or 0])[0]), progress
        )
        return trainer.run(resume)


def rehearse(config: TaskConfig) -> None:
    """Raise the error that training would begin with, if any."""
    with global_generators_kept():
        Trainer(config, RunFolder(""), 0, None).rehearse()


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Networks this small gain little from more, and the result would depend on the number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Trainer(EvaluatorCallback):
    """Runs the stages of a recipe, and leaves a checkpoint with each evaluation."""

    def __init__(
        self, config: TaskConfig, folder: RunFolder, seed: int, progress: Progress | None
    ) -> None:
        self.config, self.folder, self.seed, self.progress = config, folder, seed, progress
        self.recipe = recipe = Recipe.of(config)
        self.resolved = config.resolved() | {"training": recipe.to_config()}
        validation = recipe.validation
        every = validation.every or max(1, recipe.steps // 10)
        super().__init__(
            Evaluator(config, every, episodes=validation.episodes, metric=validation.best_by)
        )
        self.steps, self._clock_start = 0, time.perf_counter()
        self._weights: tuple[Any, dict[str, Any]] | None = None

    def run(self, resume: bool) -> Network:
        self.rehearse(fresh=not (resume and self.folder.load_progress()))
        if resume:
            self.folder.reopen(self.resolved, self.seed)
            self._restore()
        else:
            self.folder.create(self.resolved, self.seed)

        if self.folder.final.exists():
            return self.evaluator.best_actor

        with writing(self.folder.path), closing(self._open_logs()) as logs:
            for end, task in self.recipe.curriculum(self.config):
                self._learn(task, end, logs)
            if not self.evaluator.history or self.evaluator.history[-1].step < self.steps:
                self._checkpoint()
                self._report()
        self._plot()
        Network.load(self.folder.checkpoint(self.steps)).save(self.folder.final)
        return self.evaluator.best_actor

    def _weights_of(self, run: Path) -> tuple[Any, dict[str, Any]]:
        saved = RunFolder(run).load_progress()
        if saved is None:
            raise ConfigError(f"{run} is not a run folder with a checkpoint", ("start_from",))
        return saved[0]["model"], saved[1]

    def rehearse(self, fresh: bool = True) -> None:
        """Meet any misfit between stages, algorithm and task before a folder is made."""
        with self.config.blamed("training"):
            source = self.recipe.start_from
            self._weights = initial = self._weights_of(source) if source and fresh else None
            for _, task in self.recipe.curriculum(self.config):
                self._prepare(task, 0)
                self._env.reset()
                self._network().pilot(Task(self.config))
                self._weights = export_state(self.model)
        self._weights = initial

    def _restore(self) -> None:
        if saved := self.folder.load_progress():
            progress, arrays = saved
            self.steps, self._weights = progress["steps"], (progress["model"], arrays)
            self._clock_start -= progress["seconds"]
            self.evaluator.history = [EvalResult(**entry) for entry in progress["history"]]
            assert self.evaluator.best is not None
            self.evaluator.best_actor = Network.load(
                self.folder.checkpoint(self.evaluator.best.step)
            )
        self.folder.discard_after(self.steps)

    def _open_logs(self) -> Logger:
        output = TensorBoardOutputFormat(str(self.folder.path / "tensorboard"))
        self.evaluator.run_dir, self.evaluator.writer = self.folder.path, output.writer
        if self.evaluator.history:
            self.evaluator.save()
        return Logger(None, [output])

    def _prepare(self, task: TaskConfig, steps: int) -> None:
        """A new env and model for a stage of so many steps, with the weights so far."""
        recipe, herders = self.recipe, task.populations[task.task.herders].count
        length = algorithms.rollout_length(recipe)
        worlds = max(1, min(algorithms.default_slots(recipe), steps // length) // herders)
        seed = int(derived_seeds(as_seeds([self.seed]), "stage", np.array([self.steps]))[0]) % 2**32
        self._env: SwarmVecEnv = make_vec_env(task, worlds, per_herder=recipe.control == "shared")
        self._herder_steps, self._rollout = worlds * herders, worlds * herders * length
        env: Any = self._env
        if recipe.normalize_rewards and recipe.algorithm in algorithms.ON_POLICY:
            env = VecNormalize(env, norm_obs=False, gamma=algorithms.settings_of(recipe)["gamma"])
        self.model = algorithms.make_model(
            recipe, env, seed, lambda: min(1, self.steps / recipe.steps)
        )
        if self._weights:
            import_state(self.model, *self._weights)

    def _learn(self, task: TaskConfig, end: int, logs: Logger) -> None:
        untrained = self.steps == 0 and end == self.recipe.steps
        if end <= self.steps:
            return
        self._prepare(task, end - self.steps)
        # SB3 finishes any rollout that it starts, so only whole ones keep within the budget.
        rollouts = max((end - self.steps) // self._rollout, untrained)
        per_step = self._env.num_envs / self._herder_steps
        self.model.num_timesteps = round(self.steps * per_step)
        if hasattr(self.model, "learning_starts"):  # the replay buffer starts empty
            self.model.learning_starts += self.model.num_timesteps
        self.model.set_logger(logs)
        timesteps = round(rollouts * self._rollout * per_step)
        self.model.learn(timesteps, self, reset_num_timesteps=False)
        self._weights = export_state(self.model)

    def _on_training_start(self) -> None:
        """Cut the first episodes short by different amounts, so that they do not run in step."""
        task = self._env.batch.task
        task.steps[:] = np.arange(task.worlds) * task.rules.horizon // task.worlds

    def _on_step(self) -> bool:
        self.steps += self._herder_steps
        return True

    def evaluate_if_due(self) -> None:
        if self.evaluator.is_due(self.steps):
            self._checkpoint()
        self._report()

    def _report(self) -> None:
        if self.progress:
            history = self.evaluator.history
            self.progress(self.steps, self.recipe.steps, history[-1] if history else None)

    def _network(self) -> Network:
        encoding = self._env.batch.encoding
        about = {"task": self.config.name, "recipe": fingerprint(self.resolved), "seed": self.seed}
        about |= {"steps": self.steps}
        network = to_network(
            self.model.policy,
            observation=encoding.observation,
            action=encoding.action,
            per_herder=encoding.per_herder,
            about=about,
        )
        if network is None:
            raise ConfigError("these settings give a network that cannot be saved as plain weights")
        return network

    def _checkpoint(self) -> None:
        network = self._network()
        network.save(self.folder.checkpoint(self.steps))
        self.evaluator.record(self.steps, network)
        self.evaluator.writer.flush()
        outline, arrays = export_state(self.model)
        history = [vars(result) for result in self.evaluator.history]
        seconds = time.perf_counter() - self._clock_start
        progress = {"steps": self.steps, "seconds": seconds, "history": history, "model": outline}
        self.folder.save_progress(progress, arrays)

    def _plot(self) -> None:
        history = [vars(result) for result in self.evaluator.history]
        save_figure(learning_curve(history), self.folder.path / "learning-curve.png")
