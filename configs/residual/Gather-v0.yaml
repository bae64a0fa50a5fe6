# PPO learns a correction to the tuned heuristic's velocity, from the targets' progress.
#   swarmsim train configs/residual/Gather-v0.yaml --out runs/residual
extends: Gather-v0
training:
  steps: 24e6
  action:
    type: Residual
    scale: 1
    base: {type: Assign, alpha: 17, delta: 0.79, taper: 1.7, urgency: 1.1, containment: 1.3, lead: 0.084, berth: 3.1, tightness: 0.58, detour: 6.2}
  shaping: {chase: 0, shared: 0.5}
  critic: central
  log_std: -1.4
  PPO: {learning_rate: 0.001, ent_coef: 0, gamma: 0.99, gae_lambda: 0.95}
  validation: {also_at: [0]}
