# swarmsim test configs/robustness.yaml
extends: Gather-v0
tests:
  robustness:
    type: Robustness
    policy: pretrained
    conditions:
      more noise: {populations.targets.sigma: 1.3}
      more targets: {populations.targets.count: 10}
      blurred sight: {task.observation_noise: 0.5}
  floor: {type: RandomPolicy}
  # After: swarmsim train Gather-v0 --out runs/gather
  checkpoints: {type: AllCheckpoints, run: ../runs/gather}
