extends: Gather-v0
description: Two herders gather five targets that have momentum.
populations:
  targets: {type: DampedDoubleIntegrators, count: 5, damping: 1, sigma: 0.7, start: {type: Disc, radius: 25}}
task: {horizon: 3000}
pretrained: Inertial-v0
