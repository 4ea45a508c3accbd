id: 18
theme: desert
layout: graph
mechanics: [arithmetic, order]
hidden_rule: >-
  The first visit to a piece pays its number times a factor for the shape that you have just left, whether or not that
  one was new: {{ hidden.factor.circle }} for a circle, {{ hidden.factor.square }} for a square and
  {{ hidden.factor.triangle }} for a triangle. Coming from the starting place, the factor is 1. Later visits, and the
  starting place, pay nothing.
engine: walk
max_actions: 4
board:
  arrangement: network
  places: 10
  pieces:
    - {count: 9, shape: [circle, square, triangle], colour: blue, number: [1, 2, 3, 4, 5]}
  min_best: 22
  max_chance: 0.4
hidden:
  factor: {kind: values, keys: [circle, square, triangle], from: [-1, 1, 2, 3]}
reward_source: collect
rule:
  points:
    if:
      - equal: [here, start]
      - 0
      - multiply:
          - here.number
          - if: [{equal: [previous, start]}, 1, {lookup: [hidden.factor, previous.shape]}]
