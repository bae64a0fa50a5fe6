# Learning with no heuristic in the reward and no claims in the observation: see docs/learning.md.
extends: Crowd-v0
training:
  defaults: false
  steps: 54e6
  slots: 640
  observation:
    type: Stack
    claimed: 0
    nearest: 3
    sectors: [12, 30, 70]
    terms:
      itself: {type: GoalDistance}
      targets: {type: TargetBearings}
      distances: {type: TargetDistances}
      fellows: {type: TeammateBearings, count: 4}
  shaping:
    type: Sum
    terms:
      pressure: {type: PressureReward, weight: 0.375, focus: 4}
      together: {type: TogetherReward, weight: 0.3}
  overrides: {task.horizon: 900, task.hold: null}
  activation: relu
  log_std: -0.5
  final_rate: 0.03
  PPO: {n_epochs: 1, batch_size: 2048, learning_rate: 3e-3, gamma: 0.985, gae_lambda: 0.85, ent_coef: 0.003}
  validation: {every: 18e6, episodes: 96}
