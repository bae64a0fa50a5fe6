# Learning with no heuristic in the reward and no claims in the observation: see docs/learning.md.
extends: Gather-v0
training:
  defaults: false
  steps: 60e6
  slots: 512
  observation:
    type: Stack
    claimed: 0
    nearest: 2
    outermost: 5
    terms:
      itself: {type: GoalDistance}
      targets: {type: TargetBearings}
      distances: {type: TargetDistances}
      fellows: {type: TeammateBearings, count: 1}
  shaping:
    type: Sum
    terms:
      progress: {type: PushReward, weight: 1, core: 0.3, shared: 0.8}
      together: {type: TogetherReward, weight: 0.3}
  overrides: {task.horizon: 450, task.hold: null}
  activation: relu
  log_std: -0.5
  final_rate: 0.03
  PPO: {n_epochs: 1, batch_size: 2048, learning_rate: 3e-3, gamma: 0.993, gae_lambda: 0.9, ent_coef: 0.005}
  validation: {every: 20e6, episodes: 500}
