# DQN picks a target four times a second, and a low-level driver brings it in.
#   swarmsim train configs/hierarchical.yaml --out runs/hierarchical
extends: Gather-v0
integrator: {control_period: 0.25}
task: {horizon: 400, hold: 40}
observation: {claimed: 3, nearest: 0}
action: {type: TargetSelection}
training:
  algorithm: DQN
  steps: 3e5
  slots: 32
  overrides: {task.horizon: 200}
  DQN: {gamma: 0.8, batch_size: 256, train_freq: 1, target_update_interval: 5000, exploration_fraction: 0.3}
