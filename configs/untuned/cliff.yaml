description: Two herders under thrust take five strays to a pen, past a pond that none may enter.
populations:
  targets:
    type: BrownianMotion
    count: 5
    max_speed: 3
    sigma: 0.3
    start: {type: Disc, radius: 6, center: [-16, 0]}
  herders:
    type: DampedDoubleIntegrators
    count: 2
    max_acceleration: 6
    max_speed: 6
    damping: 0.3
    start: {type: Disc, radius: 4, center: [15, 0]}  # in the pen
interactions:
  fear: {type: InverseSquareRepulsion, source: herders, target: targets, range: 4, strength: 8}
environment:
  goals:
    pen:
      type: Reach
      region: {type: Circle, radius: 5, center: [15, 0]}
    pond:  # right on the straight way
      type: Avoid
      region: {type: Circle, radius: 4, center: [0, 0]}
task: {hold: 50, horizon: 3000}
