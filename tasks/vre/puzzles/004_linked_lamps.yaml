id: 4
theme: night
layout: stateful
mechanics: [adjacency, counting]
hidden_rule: >-
  Switching a lamp also switches both of its neighbours. An action pays the change in the number of lit lamps.
engine: toggle
max_actions: 4
board:
  arrangement: ring
  places: 9
  pieces:
    - {count: 3, lit: true}
    - {count: 6, lit: false}
  min_best: 6
reward_source: differential
rule:
  points:
    count: [places, each.lit]
  effects:
    - {for_each: {neighbours: here}, set: each.lit, to: {not: each.lit}}
