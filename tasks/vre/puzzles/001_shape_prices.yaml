id: 1
theme: orchard
layout: graph
mechanics: [adjacency]
hidden_rule: >-
  The first visit to a piece pays by its shape: circle {{ hidden.worth.circle }}, triangle
  {{ hidden.worth.triangle }}, star {{ hidden.worth.star }}. Colour doesn't matter.
engine: walk
max_actions: 4
board:
  arrangement: network
  places: 10
  pieces:
    - {count: 9, shape: [circle, triangle, star], colour: [orange, blue]}
  min_best: 9
  max_chance: 0.35
hidden:
  worth: {kind: values, keys: [circle, triangle, star], from: [-1, 1, 4]}
reward_source: collect
rule:
  points:
    if:
      - equal: [here, start]
      - 0
      - lookup: [hidden.worth, here.shape]
