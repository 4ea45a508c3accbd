id: 73
salt: 3
theme: sunset
layout: graph
mechanics: [adjacency, counting]
hidden_rule: >-
  The first visit to a piece pays the number of lines that meet there, less 2, so a dead end costs 1. Later visits, and
  the starting place, pay nothing. Shape and colour don't matter.
engine: walk
max_actions: 4
board:
  arrangement: network
  places: 12
  pieces:
    - {count: 11, shape: [circle, square, triangle], colour: [blue, green]}
  require: # The pawn has a choice of ways, and some piece is a dead end.
    and:
      - less: [1, {count: [{neighbours: start}, true]}]
      - equal: [{least: [places, {count: [{neighbours: each}, true]}]}, 1]
  min_best: 7
  max_chance: 0.35
reward_source: collect
rule:
  points:
    if:
      - equal: [here, start]
      - 0
      - subtract: [{count: [{neighbours: here}, true]}, 2]
