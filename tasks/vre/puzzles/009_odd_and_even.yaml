id: 9
theme: canyon
layout: graph
mechanics: [parity, irreversible_moves]
hidden_rule: >-
  The first move pays the number that it reaches. Each later move pays the number that it reaches if one of that
  number and the number just left is odd and the other even, and costs 1 otherwise. There is no way back up.
engine: walk
max_actions: 4
board:
  arrangement: pyramid
  rows: 5
  links: {one_way: true}
  pieces:
    - {count: 14, number: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  min_best: 20
reward_source: condition
rule:
  points:
    if:
      - equal: [{mod: [here.number, 2]}, {mod: [previous.number, 2]}]
      - -1
      - here.number
