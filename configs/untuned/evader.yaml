description: Three herders hold three coasting targets in a goal whose scarecrow drives them out.
populations:
  targets:
    type: DampedDoubleIntegrators
    count: 3
    max_speed: 4
    damping: 1
    sigma: 0.3
    start: {type: Ring, inner: 10, outer: 18}
  herders:
    type: SimpleIntegrators
    count: 3
    max_speed: 6
    start: {type: Disc, radius: 20}
  scarecrow:
    type: FixedPopulation
    start: {type: Explicit, positions: [[0, 0]]}
interactions:
  fear: {type: PowerLawRepulsion, source: herders, target: targets, range: 5, strength: 8, power: 1, max_force: 10}
  dread: {type: ConstantRepulsion, source: scarecrow, target: targets, range: 20, strength: 1.5}
environment:
  boundary: {type: Walls, low: [-25, -25], high: [25, 25]}
  goal_radius: 5
task: {hold: 100, horizon: 2000}
