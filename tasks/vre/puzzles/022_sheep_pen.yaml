id: 22
theme: meadow
layout: geometric
mechanics: [containment]
hidden_rule: >-
  A piece inside the frame has a worth that depends on its shape: circle {{ hidden.worth.circle }}, triangle
  {{ hidden.worth.triangle }}, cross {{ hidden.worth.cross }}. Outside, it is worth nothing. A swap pays the change in
  the total worth, which may be negative. Colour doesn't matter.
engine: swap
max_actions: 3
board:
  arrangement: lattice
  places: 8
  frames: 1
  pieces:
    - {count: 8, shape: [circle, triangle, cross], colour: [blue, orange]}
  require:
    equal: [{count: [places, {equal: [each.frames, 1]}]}, 3]
  min_best: 8
hidden:
  worth: {kind: values, keys: [circle, triangle, cross], from: [-1, 1, 4]}
reward_source: differential
rule:
  points:
    sum:
      - where: [places, {equal: [each.frames, 1]}]
      - lookup: [hidden.worth, each.shape]
