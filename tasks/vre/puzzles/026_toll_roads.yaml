id: 26
salt: 43
theme: canyon
layout: graph
mechanics: [arithmetic, irreversible_moves]
hidden_rule: >-
  A move pays the number that it reaches, less a toll for the colour of its arrow: {{ hidden.toll.blue }} for blue,
  {{ hidden.toll.orange }} for orange and {{ hidden.toll.green }} for green. The result can be negative. There is no
  way back up.
engine: walk
max_actions: 4
board:
  arrangement: pyramid
  rows: 5
  links: {one_way: true, colour: [blue, orange, green]}
  pieces:
    - {count: 14, number: [3, 4, 5, 6, 7, 8, 9]}
  min_best: 15
hidden:
  toll: {kind: values, keys: [blue, orange, green], from: [1, 2, 4, 7]}
reward_source: condition
rule:
  points:
    subtract: [here.number, {lookup: [hidden.toll, link.colour]}]
