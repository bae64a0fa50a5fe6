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
# The way through a cluster of obstacles is hard to tell from the nearest two alone.
observation: {distance_weight: 0.3, ways: true}
pretrained: Cluttered-v0
training:
  steps: 12e6
  shaping: {type: HerderReward, standoff: 1.25, together: 0.2, chase: 0.2, station: 0.1, harm: 0}
  PPO: {gamma: 0.95}
  overrides: {task.horizon: 900}
  validation: {every: 2e6, episodes: 384}
