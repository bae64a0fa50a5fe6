# PPO learns a correction to the tuned heuristic's velocity, from the targets' progress.
#   swarmsim train configs/residual/Pack-v0.yaml --out runs/residual
extends: Pack-v0
training:
  steps: 3e6
  action: {type: Residual, scale: 1, base: {type: Lama, alpha: 6.9, delta: 12, clearance: 2.5}}
  shaping: {chase: 0}
  log_std: -1.4
  PPO: {learning_rate: 0.001, ent_coef: 0}
  validation: {also_at: [0]}
