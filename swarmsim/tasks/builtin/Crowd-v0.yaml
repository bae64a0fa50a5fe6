extends: Gather-v0
description: Ten herders gather a hundred diffusing targets and hold them all in the goal.
populations:
  targets: {count: 100}
  herders: {count: 10}
task: {horizon: 4000}
pretrained: Crowd-v0
