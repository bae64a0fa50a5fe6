description: Three dogs bring a flock of two hundred of Kubo's sheep to the goal.
integrator: {type: EulerMaruyamaIntegrator, dt: 0.05}
environment: {type: ShepherdingEnvironment, goal_position: [0, 0], goal_radius: 10}
populations:
  targets: {type: KuboSheep, count: 200, start: {type: Box, low: [-15, 40], high: [15, 70]}}
  herders: {type: SimpleIntegrators, count: 3, max_speed: 10, start: {type: Box, low: [-50, 100], high: [50, 130]}}
interactions:
  fear: {type: InverseSquareRepulsion, target: targets, source: herders, strength: 5000, range: 20, averaged: true}
task: {horizon: 4000, hold: 1, success: {type: CentreInside, spread: 10}, heuristic: kubo}
observation: {type: Egocentric, herd: true, target_velocity: false, near: 15, far: 45}
pretrained: Pack-v0
training:
  defaults: true
  steps: 6e6
  shaping: {type: HerderReward, chase: 1, standoff: 12, focus: 1}
  # A small flock moves much as a large one does, and is far cheaper.
  overrides: {task.horizon: 400, populations.targets.count: 32}
  validation: {episodes: 32}
