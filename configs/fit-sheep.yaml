# Sheep fitted to the drives of Jadhav et al. (2024), in metres and seconds. See docs/tracks.md.
integrator: {dt: 0.1}
environment: {goal_position: [0, 0], goal_radius: 6}
populations:
  sheep: {type: ActiveParticles, count: 14, damping: 1, cruise_speed: 1, start: {type: Disc, radius: 2, center: [30, 0]}}
  dog: {type: SimpleIntegrators, max_speed: 4, start: {type: Ring, inner: 5, outer: 12, center: [30, 0]}}
interactions:
  fear: {type: ExponentialRepulsion, target: sheep, source: dog, strength: 2, length: 5}
  attraction: {type: Cohesion, target: sheep, source: sheep, strength: 0.5, averaged: true}
  alignment: {type: VelocityAlignment, target: sheep, source: sheep, strength: 1, averaged: true}
  separation: {type: HarmonicRepulsion, target: sheep, source: sheep, strength: 1, range: 1.5}
task: {herders: dog, targets: sheep, horizon: 1500, hold: 1, heuristic: strombom}
observation: {herd: true}
metrics:
  cohesion: {type: FlockCohesion}
  polarisation: {type: FlockPolarisation}
fit:
  columns: {episode: drive, agent: id, time: t, group: trial}
  ids:
    sheep: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
    dog: 15
  parameters:
    populations.sheep.damping: [0.1, 5]
    populations.sheep.cruise_speed: [0, 2]
    interactions.fear.strength: [0.1, 10]
    interactions.fear.length: [1, 30]
    interactions.attraction.strength: [0.05, 5]
    interactions.alignment.strength: [0.1, 5]
    interactions.separation.strength: [0.1, 5]
