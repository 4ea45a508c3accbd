id: 6
theme: pond
layout: geometric
mechanics: [symmetry]
hidden_rule: >-
  A swap pays 2 for each pair of equal shapes that it brings to mirrored places, left and right of the dashed line,
  and costs 2 for each such pair that it breaks. Colour doesn't matter.
engine: swap
max_actions: 3
board:
  arrangement: mirror
  places: 8
  pieces:
    - {count: 8, shape: [circle, triangle, cross, heart], colour: [pink, green]}
  min_best: 8
reward_source: differential
rule:
  points:
    count:
      - places
      - equal: [each.shape, {get: [{mirror: each}, shape]}]
