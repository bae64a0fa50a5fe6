extends: Explore-Easy-v0
description: One herder finds three to five sheep and their pen in a new maze of 6 × 6 cells, with no map.
environment:
  boundary: {low: [-18, -18], high: [18, 18]}
  levels: {columns: 6, rows: 6, loops: 0.1}
  goals:
    pen: {region: {center: &anywhere {low: [-18, -18], high: [18, 18]}}}
populations:
  targets: {count: 5, min_count: 3, start: *anywhere}
  herders: {start: *anywhere}
task: {horizon: 1200}
training: {overrides: {task.horizon: 600}}
