id: 23
theme: pond
layout: graph
mechanics: [comparison, order, memory]
hidden_rule: >-
  Pieces have size 1 (small), 2 (medium) or 3 (large), and you start at size 1. The first visit to a piece pays twice
  its size if it is no bigger than you, and costs 2 if it is bigger. Later visits, and the starting place, pay nothing.
  After any visit, first or later, to a piece of exactly your size, you grow by 1.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 9
  pieces:
    - {count: 8, shape: circle, colour: orange, size: [1, 2, 3]}
  require: # The first move offers both a meal and a mistake.
    and:
      - equal: [{least: [{neighbours: start}, each.size]}, 1]
      - equal: [{most: [{neighbours: start}, each.size]}, 3]
  min_best: 20
reward_source: collect
rule:
  memory:
    size: 1
  points:
    if:
      - less: [memory.size, here.size]
      - -2
      - if: [{equal: [here, start]}, 0, {multiply: [2, here.size]}]
  effects:
    - {when: {equal: [here.size, memory.size]}, set: memory.size, to: {add: [memory.size, 1]}}
