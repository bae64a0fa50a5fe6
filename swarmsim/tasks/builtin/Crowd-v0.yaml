extends: Gather-v0
description: Ten herders gather a hundred diffusing targets and hold them all in the goal.
populations:
  targets: {count: 100}
  herders: {count: 10}
task: {horizon: 4000}
observation: {distance_weight: 0.3}
pretrained: Crowd-v0
training:
  steps: 16e6
  overrides: {task.horizon: 1000}
  validation: {episodes: 128}
