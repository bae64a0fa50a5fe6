# Learning with no heuristic in the reward and no claims in the observation: see docs/learning.md.
extends: Sort-v0
training:
  defaults: false
  steps: 60e6
  slots: 512
  observation:
    type: Stack
    claimed: 0
    nearest: 3
    outermost: 4
    nearest_goal: true
    terms:
      itself: {type: GoalDistance}
      targets: {type: TargetBearings}
      distances: {type: TargetDistances}
      fellows: {type: TeammateBearings, count: 2}
      goals: {type: TargetDirections}
  shaping:
    type: Sum
    terms:
      progress: {type: PushReward, weight: 1, core: 0.55, focus: 1, shared: 0.5}
      together: {type: TogetherReward, weight: 0.2}
  overrides: {task.horizon: 560, task.hold: null}
  activation: relu
  log_std: -0.5
  final_rate: 0.03
  PPO: {n_epochs: 1, batch_size: 2048, learning_rate: 3e-3, gamma: 0.99, gae_lambda: 0.85, ent_coef: 0.005}
  validation: {every: 20e6, episodes: 200}
