id: 52
salt: 1
theme: casino
layout: graph
mechanics: [irreversible_moves, adjacency]
hidden_rule: >-
  Two arrows lead down from each place above the bottom row. A move along one pays the number at the end of the other,
  not the number that you reach. There is no way back up.
engine: walk
max_actions: 4
board:
  arrangement: pyramid
  rows: 5
  links: {one_way: true}
  pieces:
    - {count: 14, number: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]}
  min_best: 40
  max_chance: 0.3
reward_source: collect
rule:
  points:
    sum:
      - where: [{neighbours: previous}, {not: {equal: [each, here]}}]
      - each.number
