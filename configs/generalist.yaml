# One network for many tasks. Its own task has fences, and none of its layouts is one of Maze-v0's.
extends: Gather-v0
description: Three herders bring nine targets round fences, in one of eight layouts.
pretrained: null
environment:
  boundary: {type: Walls, low: [-26, -26], high: [26, 26]}
  layouts:
    - [{type: Fence, points: [[9, 3], [9, 9], [-9, 9], [-9, -9], [9, -9], [9, -3]], width: 0.5}]
    - [{type: Fence, points: [[-26, 10], [12, 10]], width: 0.6, opaque: true}]
    - - {type: Fence, points: [[12, -26], [12, -4]], width: 0.4}
      - {type: Fence, points: [[12, 26], [12, 4]], width: 0.4}
    - - {type: Fence, points: [[-20, -8], [-10, -10], [-8, -20]], width: 0.5, opaque: true}
      - {type: Fence, points: [[4, 16], [12, 12], [16, 2]], width: 0.5, opaque: true}
    - - {type: Polygon, points: [[9, -8], [19, -8], [19, 8], [9, 8], [13, 0]]}
      - {type: Fence, points: [[-26, 18], [-8, 8]], width: 0.5}
    - - {type: Fence, points: [[-26, -9], [14, -9]], width: 0.6, opaque: true}
      - {type: Fence, points: [[26, -17], [-14, -17]], width: 0.6, opaque: true}
    - [{type: Fence, points: [[-18, -14], [-18, 14], [-9, 14], [-9, -14]], width: 0.5}]
    - - {type: Fence, points: [[-14, 8], [0, 14], [14, 8]], width: 0.3}
      - {type: Fence, points: [[0, -9], [0, -26]], width: 0.3, opaque: true}
populations:
  targets: {count: 9, sigma: 0.7, start: {type: Box, low: [-25, -25], high: [25, 25]}}
  herders: {count: 3, start: {type: Box, low: [-25, -25], high: [25, 25]}}
task: {horizon: 4000}
training:
  steps: 3e7
  slots: 1920
  layers: [64, 64]
  PPO: {batch_size: 4096, n_steps: 16, gamma: 0.95}
  # What only some tasks have is fixed here. Lengths are left to each task.
  observation:
    {claimed: 3, nearest: 4, fellows: 2, herd: true, distance_weight: 0.4, obstacles: 0, routed: true,
     ways: true, goals: true, search: true, herder_kinds: 0, target_kinds: 0, heading: false,
     own_velocity: false, target_velocity: false, goal_velocity: false}
  action: {safe: true}
  shaping: {routed: true, focus: 1.5, core: 0.8, station: 0.35, harm: 1, chase: 0.08}
  overrides: {task.horizon: 900}
  mixture:
    - overrides: {populations.herders.count: 1, populations.targets.count: 1, task.horizon: 250, reward.chase: 0.25}
    - overrides: {populations.targets.count: 3, task.horizon: 400, reward.chase: 0.25}
    - {task: Tracking-v0}
    - {task: Myopic-v0}
    - {task: Sort-v0}
    - {task: Robots-v0}
    - {task: Crowd-v0}
    - {task: Crowd-v0, overrides: {populations.herders.count: 12}}
    - {task: Crowd-v0, overrides: {populations.herders.count: 24, populations.targets.count: 720}}
  validation: {episodes: 200}
