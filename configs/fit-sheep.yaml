# Sheep fitted to the drives of Jadhav et al. (2024), in metres and seconds. See docs/tracks.md.
integrator: {dt: 0.1}
environment: {goal_position: [0, 0], goal_radius: 6}
populations:
  sheep: {type: ActiveParticles, count: 14, damping: 1, cruise_speed: 0.2, start: {type: Disc, radius: 2, center: [30, 0]}}
  dog:
    type: DampedDoubleIntegrators
    damping: 2
    max_acceleration: 8
    start: {type: Ring, inner: 5, outer: 12, center: [30, 0]}
interactions:
  fear: {type: Looming, target: sheep, source: dog, strength: 1, length: 5}
  pace: {type: VelocityAlignment, target: sheep, source: dog, strength: 0.2, range: 15}
  attraction: {type: Cohesion, target: sheep, source: sheep, strength: 1, averaged: true}
  alignment: {type: VelocityAlignment, target: sheep, source: sheep, strength: 1, averaged: true}
  separation: {type: HarmonicRepulsion, target: sheep, source: sheep, strength: 2, range: 1.5}
task: {herders: dog, targets: sheep, horizon: 1500, hold: 1}
observation: {herd: true}
metrics:
  cohesion: {type: FlockCohesion}
  polarisation: {type: FlockPolarisation}
fit:
  columns: {episode: drive, agent: id, time: t, group: trial}
  ids:
    sheep: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
    dog: 15
  generations: 40
  parameters:
    populations.sheep.damping: [0.1, 5]
    populations.sheep.cruise_speed: [0, 1]
    interactions.fear.strength: [0.1, 10]
    interactions.fear.length: [1, 30]
    # The real dog follows the sheep, so a wider bound fits better with sheep that just copy it.
    interactions.pace.strength: [0.01, 0.5]
    interactions.attraction.strength: [0.2, 2.5]
    interactions.separation.strength: [0.2, 2.5]
