description: One dog takes thirty flocking sheep through a gate that faces away from them.
integrator: {type: EulerMaruyamaIntegrator, dt: 1}
environment:
  type: ShepherdingEnvironment
  obstacles:
    - {type: Fence, points: [[20, 8], [20, 20], [-20, 20], [-20, -20], [20, -20], [20, -8]], width: 1}
  goals:
    pen: {type: Reach, region: {type: Rectangle, center: [0, 0], size: [40, 40]}}
populations:
  targets: {type: StrombomSheep, count: 30, start: {type: Box, low: [-90, -25], high: [-50, 25]}}
  herders: {type: SimpleIntegrators, count: 1, max_speed: 1.5, start: {type: Box, low: [-120, -50], high: [-100, 50]}}
interactions:
  fear: {type: ConstantRepulsion, target: targets, source: herders, range: 30}
task: {horizon: 2000, hold: 20, heuristic: strombom}
observation: {type: Egocentric, herd: true, target_velocity: false, near: 20, far: 60}
renderer: {size: [640, 448]}
pretrained: Pen-v0
training:
  defaults: true
  steps: 12e6
  slots: 384
  overrides: {task.horizon: 350, populations.targets.count: 20}
  # A third of the dogs practise on a few strays round the fence, which a whole flock seldom leaves.
  mixture:
    - {}
    - overrides:
        populations.targets: {count: 4, start: {low: [-50, -50], high: [50, 50]}}
        reward: {progress: 2, chase: 1}
  validation: {every: 2e6, episodes: 256}
