description: Two dogs take a flock of twenty sheep through four waypoints, in order.
integrator: {type: EulerMaruyamaIntegrator, dt: 1}
environment:
  type: ShepherdingEnvironment
  goals:
    course:
      type: Waypoints
      regions:
        - {type: Circle, center: [60, 0], radius: 12}
        - {type: Circle, center: [100, 60], radius: 12}
        - {type: Rectangle, center: [30, 70], size: [24, 24], angle: 45}
        - {type: Circle, center: [-40, 60], radius: 12}
populations:
  targets: {type: StrombomSheep, count: 20, start: {type: Disc, radius: 20}}
  herders: {type: SimpleIntegrators, count: 2, max_speed: 1.5, start: {type: Box, low: [-55, -30], high: [-35, 30]}}
interactions:
  fear: {type: ConstantRepulsion, target: targets, source: herders, range: 30}
task: {horizon: 2000, hold: 1, heuristic: strombom}
observation: {type: Egocentric, herd: true, target_velocity: false, near: 20, far: 60}
renderer: {size: [640, 480]}
pretrained: Course-v0
training:
  defaults: true
  shaping: {type: HerderReward, focus: 0, chase: 0.1, together: 0}
  overrides: {task.horizon: 500}
  validation: {episodes: 256}
