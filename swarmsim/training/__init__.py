"""Training with Stable-Baselines3. Only `recipe` and `run_folder` load without torch."""
