# Each `module:Class` is found in extensions.py, beside this file.
extends: Gather-v0
populations:
  targets:
    type: extensions:Homesick
    count: 5
    sigma: 0.7
    home: [15, 0]
    pull: {type: Uniform, low: 0, high: 0.01}
interactions:
  fear: {type: "extensions:ExponentialRepulsion", target: targets, source: herders, range: 4}
reward: {type: "extensions:Straggler"}
