# A sheepdog trial: the flock must go round the pen, and in at the gate in its south side.
extends: Flock-v0
environment:
  obstacles:
    - {type: Fence, points: [[-7, -15], [-15, -15], [-15, 15], [15, 15], [15, -15], [7, -15]], width: 0.5}
  goals:
    pen: {type: Reach, region: {type: Polygon, points: [[-15, -15], [15, -15], [15, 15], [-15, 15]]}}
populations:
  targets: {count: 30, start: {type: Polygon, points: [[30, 50], [70, 50], [70, 100], [50, 70]]}}
  herders: {start: {low: [80, 80], high: [100, 100]}}
task: {horizon: 2000, hold: 20, success: {type: TargetsInside}}
