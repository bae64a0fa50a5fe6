# A walled paddock with a rock, and sheep that differ and keep apart.
#   swarmsim run configs/paddock.yaml --video paddock.mp4
extends: Gather-v0
environment:
  goal_position: [12, 0]
  boundary: {type: Walls, low: [-25, -15], high: [25, 15]}
  obstacles:
    - {type: Circle, center: [-3, 2], radius: 2.5}
populations:
  targets:
    count: 20
    sigma: {type: Uniform, low: 0.2, high: 0.8}
    start: {type: Box, low: [-22, -12], high: [-8, 12]}
  herders:
    count: 4
    start: {radius: 4, center: [12, 0]}
interactions:
  personal_space: {type: HarmonicRepulsion, target: targets, source: targets, strength: 2, range: 1}
