# Learning with no heuristic in the reward and no claims in the observation: see docs/learning.md.
extends: Crowd-v0
training:
  defaults: false
  steps: 40e6
  slots: 320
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
      together: {type: TogetherReward, weight: 0.2}
  overrides: {task.horizon: 900, task.hold: null}
  activation: relu
  log_std: -0.5
  final_rate: 0.03
  PPO: {n_epochs: 1, batch_size: 1024, learning_rate: 3e-3, gamma: 0.98, gae_lambda: 0.9, ent_coef: 0.004}
  validation: {every: 20e6, episodes: 64}
