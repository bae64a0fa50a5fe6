"""Why the evaluator fixes its episodes: the first ones to finish are the short ones."""

import gymnasium as gym
import numpy as np

import swarmsim

EPISODES = 64
TASK = "Gather-v0"
POLICY = swarmsim.load_policy("pretrained", TASK)


def first_to_finish(num_envs):
    envs = gym.make_vec(f"swarmsim/{TASK}", num_envs, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=0)
    steps, lengths = np.zeros(num_envs), []
    while len(lengths) < EPISODES:
        observations, _, terminated, truncated, _ = envs.step(POLICY(observations))
        steps += 1
        lengths.extend(steps[terminated | truncated])
        steps[terminated | truncated] = 0
    return np.mean(lengths[:EPISODES])


def fixed_set(num_envs):
    rows = swarmsim.evaluate(POLICY, TASK, EPISODES, batch_size=num_envs).episodes
    return np.mean([row["length"] for row in rows])


if __name__ == "__main__":
    print(f"Mean length of {EPISODES} episodes\n envs  first to finish  swarmsim.evaluate")
    for count in 4, 16, 64, 256, 1024:
        print(f"{count:5} {first_to_finish(count):16.0f} {fixed_set(count):18.0f}")
