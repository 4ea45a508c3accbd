id: 28
theme: circuit
layout: graph
mechanics: [adjacency, arithmetic]
hidden_rule: >-
  A line is worth its number while the lamp at one end is on and the lamp at the other is off, and nothing while both
  are on or both are off. A switch pays the change in the total worth of the lines, which can be negative.
engine: toggle
max_actions: 3
board:
  arrangement: network
  places: 8
  links: {number: [1, 2, 3, 4, 5, 6]}
  pieces:
    - {count: 8, lit: [true, false]}
  min_best: 12
reward_source: differential
rule:
  points:
    sum:
      - where: [places, each.lit]
      - sum:
          - where: [{neighbours: each}, {not: each.lit}]
          - link_number: [outer, each]
