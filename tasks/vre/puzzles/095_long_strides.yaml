id: 95
theme: forest
layout: geometric
mechanics: [distance]
hidden_rule: >-
  The first arrival at a place pays the length of the move, in columns across plus rows up or down, less 1. Your first
  return to the start counts as a first arrival, and later arrivals pay nothing. Shape and colour don't matter.
engine: walk
max_actions: 4
board:
  arrangement: lattice
  places: 9
  pieces:
    - {count: 8, shape: [circle, triangle, square], colour: [orange, blue]}
  min_best: 8
reward_source: collect
rule:
  points:
    subtract: [{distance: [previous, here]}, 1]
