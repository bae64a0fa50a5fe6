description: Two dogs take 150 sheep across a fenced field, round a barn and into a yard. In metres.
integrator: {dt: 1}
populations:
  targets:
    type: StrombomSheep
    count: 150
    start: {type: Disc, radius: 60, center: [-110, 20]}
  herders:
    type: SimpleIntegrators
    count: 2
    max_speed: 5
    start: {type: Disc, radius: 10, center: [120, -20]}
interactions:
  fear: {type: ConstantRepulsion, source: herders, target: targets, range: 40}
environment:
  obstacles:
    - type: Fence  # the field
      points: [[-209.46, -144.47], [193.35, -166.7], [209.46, 100.02], [16.11, 188.92], [-193.35, 122.24], [-209.46, -144.47]]
    - type: Polygon  # the barn
      points: [[-32.23, 11.11], [8.06, 11.11], [8.06, 55.57], [-32.23, 55.57], [-32.23, 11.11]]
  goals:
    yard:
      type: Reach
      region:
        type: Polygon
        points: [[88.62, -122.24], [161.13, -122.24], [161.13, -44.45], [88.62, -44.45], [88.62, -122.24]]
task: {heuristic: strombom, hold: 20, horizon: 1500}
