id: 93
theme: forest
layout: graph
mechanics: [arithmetic, irreversible_moves]
hidden_rule: >-
  A move pays the smaller of the number that it leaves and the number that it reaches, if that divides the other
  exactly, as it does when they are equal. Every other move, the first included, pays nothing. There is no way back up.
engine: walk
max_actions: 4
board:
  arrangement: pyramid
  rows: 5
  links: {one_way: true}
  pieces:
    - {count: 14, number: [2, 2, 3, 3, 4, 4, 5, 6, 6, 8, 9, 10, 12, 15]}
  min_best: 9
reward_source: condition
rule:
  points:
    if:
      - equal: [{mod: [{max: [previous.number, here.number]}, {min: [previous.number, here.number]}]}, 0]
      - min: [previous.number, here.number]
      - 0
