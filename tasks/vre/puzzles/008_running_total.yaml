id: 8
theme: casino
layout: stateful
mechanics: [counting, memory]
hidden_rule: >-
  Each number can be picked once. A pick pays 3 if the sum of all the numbers picked so far is then a multiple of
  {{ hidden.divisor }}, and nothing otherwise.
engine: pick
max_actions: 6
board:
  arrangement: ring
  places: 8
  links: false
  pieces:
    - {count: 8, number: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
  min_best: 12
hidden:
  divisor: {kind: values, from: [3, 4, 5]}
reward_source: condition
rule:
  memory:
    total: 0
  allow:
    equal: [here.mark, 0]
  points:
    if:
      - equal: [{mod: [{add: [memory.total, here.number]}, hidden.divisor]}, 0]
      - 3
      - 0
  effects:
    - {set: memory.total, to: {add: [memory.total, here.number]}}
    - {set: here.mark, to: 1}
