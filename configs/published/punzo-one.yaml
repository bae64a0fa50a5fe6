# The single herder of Punzo et al. (2025), arXiv:2511.21405, Table I.
# Our choice: the obstacle's centre is at least 6 from the origin, which keeps it off the goal.
extends: Obstacle-v0
description: One herder drives one target round an obstacle that may lie anywhere.
environment:
  obstacles:
    - {type: Rectangle, size: [10, 1], rounding: 0.5, center: {type: Ring, inner: 6, outer: 25}}
populations:
  targets: {max_speed: 7.5}
