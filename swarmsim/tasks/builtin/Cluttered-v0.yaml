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
observation: {distance_weight: 0.3}
pretrained: Cluttered-v0
training:
  steps: 1.8e7
  layers: [128, 128]
  slots: 320
  # Without lama's example throughout, herders press targets against obstacles for ever.
  shaping: {distance_weight: 0.3, approach: 0.03, focus: 2, core: 0.8, imitation: 0.4, imitation_radius: 20}
  overrides:
    task.horizon: 1000
    integrator.dt: 0.025
    # Gaps too narrow to pass are rare in the task and cause its failures, so practise them.
    environment.obstacles.0.center: {type: Disc, center: [13.5, 0], radius: 3.5}
    environment.obstacles.1.center: {type: Disc, center: [10, 9.5], radius: 3.5}
  stages:
    - share: 0.4
      overrides:
        task.horizon: 400
        populations.herders.count: 2
        populations.targets: {count: 4, start: {center: [15, 6], radius: 10}}
  PPO: {gamma: 0.97}
  validation: {every: 3e6, episodes: 256}
