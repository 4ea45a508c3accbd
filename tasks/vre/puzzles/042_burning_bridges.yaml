id: 42
salt: 2
theme: volcano
layout: graph
mechanics: [irreversible_moves]
hidden_rule: >-
  A move pays the number on its line. That line is then blocked for good, in both directions. Places can be visited
  again, and their shapes don't matter.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 8
  links: {number: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  pieces:
    - {count: 7, shape: [triangle, hexagon]}
  min_best: 28
reward_source: condition
rule:
  allow: {not: link.used}
  points: link.number
