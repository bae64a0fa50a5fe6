extends: Gather-v0
description: Two herders keep five targets inside a goal that travels round a circle.
environment: {goal_position: [10, 0], goal_velocity: [0, 0.2], goal_turn_rate: 0.02}
task: {horizon: 3000}
pretrained: Tracking-v0
