"""Scaling rewards by the returns of the herders that are present."""

from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from swarmsim.engine import Array


class RewardScaling(VecNormalize):
    """A `VecNormalize` of rewards alone, whose statistics leave out the slots of absent herders."""

    def __init__(self, env: VecEnv, gamma: float) -> None:
        super().__init__(env, norm_obs=False, gamma=gamma)

    def step_async(self, actions: Array) -> None:
        self._absent = self.venv.absent()  # type: ignore[attr-defined]
        super().step_async(actions)

    def _update_reward(self, reward: Array) -> None:
        count_returns(self, reward, self._absent)


def count_returns(env: VecNormalize, rewards: Array, absent: Array) -> None:
    """Add a step to the statistics. SB3's own class counts the `absent` slots too."""
    env.returns = env.returns * env.gamma + rewards
    counted = env.returns[~absent] if isinstance(env, RewardScaling) else env.returns
    if count := len(counted):
        mean = counted.sum() / count
        deviations = counted - mean
        env.ret_rms.update_from_moments(mean, deviations @ deviations / count, count)
