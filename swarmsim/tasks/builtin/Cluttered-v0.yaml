extends: Obstacle-v0
description: Ten herders gather a hundred targets from among three long obstacles.
environment:
  obstacles:
    - &obstacle {type: Rectangle, size: [10, 1], rounding: 0.5, center: {type: Ring, inner: 10, outer: 18}}
    - *obstacle
    - *obstacle
populations:
  targets: {count: 100, start: {type: Disc, radius: 25}}
  herders: {count: 10}
task: {horizon: 4000}
pretrained: Cluttered-v0
training:
  steps: 1.2e7
  layers: [128, 128]
  slots: 320
  observation: {type: Egocentric, distance_weight: 0.3}
  # Without lama's example throughout, herders press targets against obstacles for ever.
  shaping: {distance_weight: 0.3, approach: 0.03, focus: 2, core: 0.8, imitation: 0.2, imitation_radius: 20}
  overrides: {task.horizon: 1000}
  PPO: {gamma: 0.97}
  validation: {every: 2e6, episodes: 192}
