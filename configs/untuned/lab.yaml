description: Three small robots pen four others on a table at 30 Hz, and must touch nothing. In SI units.
integrator: {dt: 0.0333333}
populations:
  targets:
    type: Unicycles
    count: 4
    body_radius: 0.055
    max_speed: 0.1
    max_turn_rate: 3.6
    sigma: 0.01
    start: {type: Box, low: [-1.3, -0.7], high: [0, 0.7]}
  herders:
    type: Unicycles
    count: 3
    body_radius: 0.055
    max_speed: 0.2
    max_reverse: 0.2
    max_turn_rate: 3.6
    sigma: 0.003
    start: {type: Box, low: [-1.4, -0.8], high: [1.4, 0.8]}
interactions:
  fear: {type: HarmonicRepulsion, source: herders, target: targets, range: 0.35, strength: 0.8}
  bodies: {type: HarmonicRepulsion, source: targets, target: targets, range: 0.16, strength: 2}
environment:
  boundary: {type: Walls, low: [-1.6, -1], high: [1.6, 1]}
  goal_radius: 0.35
  goal_position: [0.6, 0]
task:
  collisions_fail: true
  action_delay: 3
  observation_noise: 0.002
  hold: 90
  horizon: 3600
