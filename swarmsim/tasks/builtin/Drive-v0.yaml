extends: Gather-v0
description: One herder drives one diffusing target to the goal and holds it there.
populations:
  targets: {count: 1}
  herders: {count: 1}
task: {horizon: 1200}
pretrained: Drive-v0
training:
  steps: 3e6
  shaping: {type: HerderReward, station: 0.05, standoff: 0.8}
