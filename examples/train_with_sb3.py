"""Your own Stable-Baselines3 loop, scored by the shared evaluator as it learns."""

import swarmsim

envs = swarmsim.make_vec_env("Drive-v0", num_envs=64, seed=0)
model = swarmsim.PPO(
    "MlpPolicy", envs, n_steps=32, batch_size=512, learning_rate=2e-3, gamma=0.97, seed=0
)
evaluator = swarmsim.Evaluator("Drive-v0", every=20_000, episodes=50)
model.learn(100_000, swarmsim.EvaluatorCallback(evaluator))
print(swarmsim.evaluate(["lama", evaluator.best_actor], "Drive-v0"))
