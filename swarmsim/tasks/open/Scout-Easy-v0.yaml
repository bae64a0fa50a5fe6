description: A drone sees which pen each sheep belongs in, and must tell the dog, which cannot see it.
environment:
  goals:
    pens:
      type: Pens
      count: 3
      seen_by: drone
      region: {type: Circle, radius: 3, center: {type: Ring, inner: 11, outer: 12}}
populations:
  sheep: {type: BrownianMotion, count: 2, min_count: 1, sigma: 0.2, start: {type: Disc, radius: 4}}
  dogs: {type: SimpleIntegrators, count: 1, max_speed: 8, start: {type: Disc, radius: 6}}
  drone: {type: SimpleIntegrators, count: 1, max_speed: 12, start: {type: Disc, radius: 6}}
interactions:
  fear: {type: HarmonicRepulsion, target: sheep, source: dogs, strength: 3, range: 2.5}
  room: {type: HarmonicRepulsion, target: sheep, source: sheep, strength: 3, range: 1.5}
task:
  herders: [dogs, drone]
  targets: sheep
  information: local
  unseen: drone  # or it could point the way by where it flies
  messages: {size: 3, senders: 1}
  horizon: 300
  hold: 1
  heuristic: scouting
observation:
  type: Sightings
  goals: 0
  terms:
    kind: {type: OwnKind}
    pens: {type: PenBearings, count: 3}
    marks: {type: TargetPens}
training:
  defaults: false
  steps: 4e7
  # The task's reward charges a wrong pen for all the steps left, so that no dog would dare to try.
  shaping: {type: Sum, terms: {nearer: {type: ProgressReward}, gap: {type: GapCost, weight: 0.01}}}
  slots: 384
  activation: relu
  log_std: -0.2
  final_rate: 0.03
  PPO: {n_epochs: 1, batch_size: 1024, learning_rate: 3e-3, gamma: 0.97, gae_lambda: 0.9, ent_coef: 0.002}
