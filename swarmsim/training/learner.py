"""A model and its env, for one stage of a run."""

from collections import defaultdict
from collections.abc import Callable
from inspect import signature
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from swarmsim.envs.batch import Batch
from swarmsim.envs.sb3 import SwarmVecEnv, vec_env_of
from swarmsim.policies import Network
from swarmsim.policies.saved import SavedModel
from swarmsim.policies.sb3 import load_actor, to_network
from swarmsim.policies.sb3.building import load_weights, weights_of
from swarmsim.tasks import AgentSet, TaskConfig
from swarmsim.tasks.rewards.totals import Totalled, take_totals
from swarmsim.training import algorithms
from swarmsim.training.mixture import Mixture
from swarmsim.training.plan import PLACES, SURROUNDINGS, Plan
from swarmsim.training.scaling import RewardScaling

# The terms of the reward are logged about so many times in a run, at most.
_REWARD_LOGS = 200


class Learner:
    """It knows nothing of curricula or files. `steps` counts the whole run's herder-steps."""

    def __init__(self, plan: Plan, stage: TaskConfig, seed: int, steps: int, end: int) -> None:
        recipe, tasks = plan.recipe, [stage, *plan.mixture]
        self._observation = stage.learner.observation
        self.steps, self._end, self._recipe = steps, end, recipe
        length = algorithms.rollout_length(recipe)
        slots = min(recipe.slot_count, (end - steps) // length) // len(tasks)
        counts = [len(task.learner.learning) for task in tasks]
        worlds = [max(1, slots // count) for count in counts]
        self.parts = [_env(plan, task, count) for task, count in zip(tasks, worlds, strict=True)]
        self._herders = sum(count * n for count, n in zip(counts, worlds, strict=True))
        self._worlds, self._logged_at = sum(worlds), steps
        self._rollout = self._herders * length
        self.env: Any = Mixture(self.parts) if recipe.mixture else self.parts[0]
        env: VecEnv = self.env
        if recipe.normalize_rewards and recipe.on_policy:
            env = RewardScaling(env, algorithms.setting(recipe, "gamma", 0.99))
        gpu = getattr(self.parts[0].batch.state.backend, "gpu", None)
        self.model = algorithms.make_model(
            recipe,
            env,
            seed,
            lambda: min(1, self.steps / recipe.steps),
            gpu.device if gpu else "cpu",
        )

    def learn(self, logs: Logger, between_updates: Callable[[], None], fewest: int) -> None:
        """SB3 finishes any rollout that it starts, so only whole ones keep within the budget."""
        rollouts = max((self._end - self.steps) // self._rollout, fewest)
        model, per_step = self.model, self.env.num_envs / self._herders
        model.num_timesteps = round(self.steps * per_step)
        if hasattr(model, "learning_starts"):  # the replay buffer starts empty
            model.learning_starts += model.num_timesteps
        model.set_logger(logs)
        timesteps = round(rollouts * self._rollout * per_step)
        # No action is ever forbidden, so the envs have no masks for an algorithm to ask for.
        masks = {"use_masking": False} if "use_masking" in signature(model.learn).parameters else {}
        model.learn(timesteps, _Follower(self, between_updates), reset_num_timesteps=False, **masks)

    def count_step(self) -> None:
        self.steps += self._herders

    def log_reward(self) -> None:
        """Record the reward and each term: the team's mean for a step, since the last record."""
        elapsed = self.steps - self._logged_at
        if elapsed < self._recipe.steps / _REWARD_LOGS:
            return
        means: dict[str, float] = defaultdict(float)
        world_steps = elapsed / self._herders * self._worlds
        for part in self.parts:
            for name, total in take_totals(part.batch.state).items():
                means[name] += total / world_steps
        for name, mean in means.items():
            self.model.logger.record(name, mean)
        self._logged_at = self.steps

    def network(self, about: dict[str, Any]) -> Network | SavedModel:
        encoding, policy = self.parts[0].batch.encoding, self.model.policy
        parts = {name: getattr(encoding, name) for name in ("observation", "action", "per_herder")}
        if self._recipe.mixture and (given := self._recipe.observation):
            # The lengths that the recipe leaves to each task stay so, for any later task.
            unset = {name: None for name in given.relative if getattr(given, name) is None}
            parts["observation"] = encoding.observation.replace(**unset)
        network = to_network(policy, about=about, **parts)
        if network is None:
            observed = encoding.observations.shape[1] - getattr(encoding, "extra", 0)
            return SavedModel(
                algorithms.design_of(self._recipe),
                weights_of(policy),
                sizes=(observed, encoding.actions.size // encoding.slots),
                choices=encoding.actuator.choices,
                about=about,
                **parts,
            )
        if network.attention:  # so do the numbers of agents
            places = {name: getattr(self._observation, name) for name in PLACES}
            network.observation = parts["observation"].replace(**places)
        return network

    def load(self, saved: Network | SavedModel) -> None:
        """Act as a policy that `network` gave."""
        if isinstance(saved, Network):
            load_actor(self.model.policy, saved)
        else:
            load_weights(self.model.policy, saved.weights)


def _env(plan: Plan, task: TaskConfig, worlds: int) -> SwarmVecEnv:
    recipe, side = plan.recipe, task.learner
    changes: dict[str, Any] = {side.key("reward"): Totalled(reward=side.reward)}
    if isinstance(given := side.observation, AgentSet):
        chosen = PLACES * bool(recipe.mixture) + SURROUNDINGS * recipe.takes_sets
        unset = (name for name in chosen if getattr(given, name) is None)
        filled = {name: plan.widest_set[name] for name in unset if plan.widest_set[name]}
        changes[side.key("observation")] = given.replace(**filled)
    truth = {name: plan.widest_set[name] for name in PLACES} if recipe.critic == "central" else None
    batch = Batch(
        TaskConfig.load(task, changes),
        worlds=worlds,
        per_herder=recipe.control == "shared",
        render_mode="rgb_array",
        privileged=AgentSet(**truth) if truth else None,
    )
    return vec_env_of(batch)


class _Follower(BaseCallback):
    def __init__(self, learner: Learner, between_updates: Callable[[], None]) -> None:
        super().__init__()
        self._learner, self._between_updates = learner, between_updates

    def _on_training_start(self) -> None:
        for part in self._learner.parts:
            part.batch.task.stagger()
            take_totals(part.batch.state)  # those of any imitation before it

    def _on_step(self) -> bool:
        self._learner.count_step()
        return True

    def _on_rollout_start(self) -> None:
        self._between_updates()

    def _on_rollout_end(self) -> None:
        self._learner.log_reward()

    def _on_training_end(self) -> None:
        self._between_updates()
