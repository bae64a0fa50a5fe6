extends: Gather-v0
description: Ten herders gather a hundred diffusing targets and hold them all in the goal.
populations:
  targets: {count: 100}
  herders: {count: 10}
task: {horizon: 4000}
observation: {distance_weight: 0.3}
pretrained: Crowd-v0
training:
  steps: 8e6
  slots: 512
  layers: [64, 64]
  PPO: {batch_size: 2048, gamma: 0.95}
  # Rewarded for progress alone, herders gather a crowd fast and then keep scattering it.
  shaping: {distance_weight: 0.3, approach: 0.03, focus: 2, core: 1.2, imitation: 0.5}
  overrides: {task.horizon: 1200}
  validation: {episodes: 64}
