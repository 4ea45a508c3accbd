id: 34
theme: bakery
layout: geometric
mechanics: [distance]
hidden_rule: >-
  The distance between the two stars is the number of columns plus the number of rows that they are apart. A swap pays 1
  for each step by which it lengthens that distance, and costs 1 for each by which it shortens it. Other shapes and
  colour don't matter.
engine: swap
max_actions: 3
board:
  arrangement: lattice
  places: 10
  pieces:
    - {count: 2, shape: star, colour: [orange, blue]}
    - {count: 8, shape: [circle, square], colour: [orange, blue]}
  require: # The stars start close together.
    at_most:
      - most:
          - where: [places, {equal: [each.shape, star]}]
          - most: [{where: [places, {equal: [each.shape, star]}]}, {distance: [each, outer]}]
      - 2
  min_best: 5
  max_chance: 0.35
reward_source: differential
rule:
  points:
    most:
      - where: [places, {equal: [each.shape, star]}]
      - most: [{where: [places, {equal: [each.shape, star]}]}, {distance: [each, outer]}]
