"""Stable-Baselines3's PPO on Drive-v0, with every default, for three seeds."""

import gymnasium as gym
from stable_baselines3 import PPO

import swarmsim
from benchmarks.common import markdown, publish
from swarmsim.evaluation.metrics import METRICS


def main():
    rows = []
    for seed in range(3):
        model = PPO("MlpPolicy", gym.make("swarmsim/Drive-v0"), seed=seed).learn(100_000)
        summary = swarmsim.evaluate(model, "Drive-v0", 1000).summary
        rows.append(
            [str(seed), *(METRICS[n].show(summary[n]) for n in ("success_rate", "settling_steps"))]
        )
    publish(
        "docs/leaderboard.md",
        "default-ppo",
        markdown(["Seed", "Success", "Median settling steps"], rows),
    )


if __name__ == "__main__":
    main()
