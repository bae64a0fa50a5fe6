# The ten herders of Punzo et al. (2025), with the same choice as in punzo-one.yaml.
extends: Cluttered-v0
description: Ten herders gather a hundred targets among three obstacles that may lie anywhere.
environment:
  obstacles:
    - &obstacle {type: Rectangle, size: [10, 1], rounding: 0.5, center: {type: Ring, inner: 6, outer: 25}}
    - *obstacle
    - *obstacle
populations:
  targets: {max_speed: 7.5}
