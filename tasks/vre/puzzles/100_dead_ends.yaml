id: 100
theme: workshop
layout: graph
mechanics: [adjacency, connectivity]
hidden_rule: >-
  The first visit to a number pays that number if it is a dead end, with only one line, and costs 1 if it has more
  lines. Later visits, and the starting place, pay nothing.
engine: walk
max_actions: 6
board:
  arrangement: tree
  places: 12
  pieces:
    - {count: 11, number: [2, 3, 4, 5, 6, 7, 8, 9]}
  require: # There are too many dead ends to reach them all, and the pawn starts at a fork.
    and:
      - at_most: [5, {count: [places, {equal: [{count: [{neighbours: each}, true]}, 1]}]}]
      - less: [1, {count: [{neighbours: start}, true]}]
  min_best: 16
  max_chance: 0.35
reward_source: collect
rule:
  points:
    if:
      - equal: [here, start]
      - 0
      - if: [{equal: [{count: [{neighbours: here}, true]}, 1]}, here.number, -1]
