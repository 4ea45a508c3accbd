id: 29
theme: gallery
layout: geometric
mechanics: [symmetry]
hidden_rule: >-
  The first arrival at a place pays the number on its mirror image across the dashed line, not its own, whether or not
  that number has been visited. The start has no number, so its image pays nothing. Your first return to the start
  counts as a first arrival. Later arrivals pay nothing.
engine: walk
max_actions: 4
board:
  arrangement: mirror
  places: 12
  pieces:
    - {count: 11, number: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}
  min_best: 28
reward_source: collect
rule:
  points:
    if:
      - equal: [{mirror: here}, start]
      - 0
      - get: [{mirror: here}, number]
