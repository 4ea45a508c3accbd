id: 67
theme: glacier
layout: grid
mechanics: [transport, line_of_sight]
hidden_rule: >-
  Each move slides you on until a wall or the edge stops you. A number pays itself the first time that you stop on it.
  Sliding over a number neither pays nor uses it up.
engine: step
max_actions: 6
board:
  arrangement: grid
  columns: 5
  rows: 5
  walls: 5
  pieces:
    - {count: 9, number: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  require: # The pawn has room to experiment.
    at_most: [3, {count: [{neighbours: start}, true]}]
  min_best: 22
  max_chance: 0.35
reward_source: differential
rule:
  points:
    sum: [places, {multiply: [each.mark, each.number]}]
  effects:
    - set: here
      to: {first: [{ahead: [previous, direction]}, {equal: [{next_to: [each, direction]}, null]}]}
    - {set: here.mark, to: 1}
