"""Teaching a model to act as another policy does."""

from typing import Any

import numpy as np
import torch

from swarmsim.envs.sb3 import SwarmVecEnv
from swarmsim.errors import ConfigError
from swarmsim.support.checks import check_count

_ROUND, _MINIBATCH, _RATE = 32, 512, 3e-3


def most_steps_of_imitation(steps: int, slots: int) -> int:
    """The most that `imitate` takes when asked for `steps`, since it plays at least one round."""
    return max(steps, _ROUND * slots)


def imitate(model: Any, expert: Any = "heuristic", steps: int = 200_000) -> None:
    """Fit a model's actor to an expert, in the model's own env.

    The model takes over the controls bit by bit while the expert labels every state, as in DAgger
    (Ross et al. 2011), though without keeping old rounds. Its exploration noise is left as it is.

    Args:
        model: A PPO or A2C model on an env from `make_vec_env`.
        expert: Any policy, as for `evaluate`.
        steps: The number of steps, counted over all slots.
    """
    check_count("steps", steps)
    env, policy = model.get_env(), model.policy
    base = getattr(env, "unwrapped", None)
    if not isinstance(base, SwarmVecEnv) or not hasattr(policy, "get_distribution"):
        raise ConfigError("imitation needs a PPO or A2C model on an env from make_vec_env")
    learned = [each for name, each in policy.named_parameters() if name != "log_std"]
    optimizer, observations = torch.optim.Adam(learned, _RATE), env.reset()
    task = base.batch.task
    task.stagger()
    rounds = max(1, steps // (_ROUND * env.num_envs))
    for done in range(rounds):
        seen, labels = [], []
        led = np.arange(env.num_envs) >= env.num_envs * done / rounds
        for _ in range(_ROUND):
            advice, present = base.expert(expert), ~base.absent()
            seen.append(observations[present])
            labels.append(advice[present])
            actions = policy.predict(observations)[0]
            actions[led] = advice[led]
            observations = env.step(actions)[0]
        x, y = (
            torch.as_tensor(np.concatenate(each), device=policy.device) for each in (seen, labels)
        )
        for rows in torch.randperm(len(x)).split(_MINIBATCH):
            policy.zero_grad()
            (-policy.get_distribution(x[rows]).log_prob(y[rows]).mean()).backward()
            optimizer.step()
    policy.zero_grad()
    model.set_env(env)  # so that learning begins with a reset
