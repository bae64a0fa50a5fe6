description: Three herders keep twelve targets out of a crop that attracts them.
environment:
  type: ShepherdingEnvironment
  goals:
    crop: {type: Avoid, region: {type: Circle, center: [0, 0], radius: 4}}
populations:
  targets: {type: BrownianMotion, count: 12, sigma: 0.4, start: {type: Ring, inner: 12, outer: 20}}
  herders: {type: SimpleIntegrators, count: 3, max_speed: 8, start: {type: Disc, radius: 8}}
  crop: {type: FixedPopulation, start: {type: Explicit, positions: [[0, 0]]}}
interactions:
  fear: {type: HarmonicRepulsion, target: targets, source: herders, strength: 3, range: 2.5}
  hunger: {type: Cohesion, target: targets, source: crop, strength: 0.06}
task: {horizon: 2000, heuristic: guard}
observation: {type: Egocentric, claimed: 3, nearest: 4, fellows: 2, herd: true, distance_weight: 0.3}
pretrained: Guard-v0
training:
  defaults: true
  shaping: {type: HerderReward, progress: 4, chase: 0.02, standoff: 0.75}
  validation: {episodes: 1000}
