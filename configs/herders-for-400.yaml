# How many herders do 400 targets need, as noise grows?
#   swarmsim sweep configs/herders-for-400.yaml --out runs/herders && swarmsim report runs/herders
extends: Crowd-v0
populations:
  targets: {count: 400}
sweep:
  grid:
    populations.herders.count: [6, 9, 12, 16, 20]
    populations.targets.sigma: [0.5, 1.0, 1.5]
  policies: [lama, pretrained]
  episodes: 32
