id: 83
theme: space
layout: graph
mechanics: [connectivity, distance]
hidden_rule: >-
  Switching a lamp on pays only if it is then joined to the star, directly or by a path of lines through lamps that are
  all on. It pays the fewest lines between it and the star by any path, lit or not. A lamp that is on can't be switched
  off, and one that is joined up later pays nothing then. Naming the star does nothing.
engine: toggle
max_actions: 4
board:
  arrangement: network
  places: 10
  pieces:
    - {count: 1, shape: star, colour: orange}
    - {count: 2, lit: true}
    - {count: 7, lit: false}
  min_best: 10
  max_chance: 0.3
reward_source: condition
rule:
  allow: {not: here.lit}
  points:
    sum:
      - where:
          - region: [here, {where: [places, {or: [each.lit, {equal: [each.shape, star]}]}]}]
          - equal: [each.shape, star]
      - hops: [each, here]
