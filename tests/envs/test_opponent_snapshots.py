"""Snapshots hold what an opponent in Python remembers."""

import numpy as np

import swarmsim as ss


class Accelerating:
    speed = 0.0

    def __call__(self, observation):
        self.speed += 0.125
        return [self.speed, 0]


def game(policy):
    evader = {"type": "SimpleIntegrators", "count": 1, "max_speed": 8}
    return {"populations.targets": evader, "teams.targets.policy": policy}


def speeds(env):
    env.step(np.zeros(env.action_space.shape))
    return np.linalg.norm(env.simulator.targets.u, axis=-1).round(5).ravel().tolist()


def test_an_opponent_goes_back_with_the_snapshot(either_backend):
    env = ss.SwarmEnv("Drive-v0", game(Accelerating()))
    env.reset(seed=0)
    assert [speeds(env) for _ in range(2)] == [[1], [2]]
    snapshot = env.snapshot()
    for _ in range(2):
        env.restore(snapshot)
        assert [speeds(env) for _ in range(2)] == [[3], [4]]
    batch = ss.SwarmVectorEnv("Drive-v0", 2, game(Accelerating()))
    batch.reset(seed=1)
    batch.restore(snapshot)
    assert speeds(batch) == [3, 3]
