# PPO learns a correction to the tuned heuristic's velocity, from the targets' progress.
#   swarmsim train configs/residual/Course-v0.yaml --out runs/residual
extends: Course-v0
training:
  steps: 6e6
  action: {type: Residual, scale: 1, base: {type: Arc, radius: 9.8, offset: 0.25, alpha: 2.3}}
  shaping: {chase: 0}
  log_std: -1.4
  PPO: {learning_rate: 0.001, ent_coef: 0}
  validation: {also_at: [0]}
