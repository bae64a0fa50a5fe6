extends: Gather-v0
description: Two herders gather five targets that have momentum.
populations:
  targets: {type: DampedDoubleIntegrators, count: 5, damping: 1, sigma: 0.7, start: {type: Disc, radius: 25}}
task: {horizon: 3000}
pretrained: Inertial-v0
training:
  steps: 16e6
  # A target coasts on after it has been pushed.
  shaping: {type: HerderReward, reach: 5, core: 0.8, approach: 0.004, chase: 0.03}
