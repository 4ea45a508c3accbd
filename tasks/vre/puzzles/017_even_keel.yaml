id: 17
theme: harbour
layout: stateful
mechanics: [comparison, resources]
hidden_rule: >-
  The gap is the level of the fullest tank less the level of the emptiest. A pour pays 2 for each unit by which it
  narrows the gap, and costs 2 for each unit by which it widens it. Colour doesn't matter.
engine: pour
max_actions: 5
board:
  arrangement: row
  places: 5
  pieces:
    - {count: 5, level: [0, 1, 2, 4, 5, 5], colour: [blue, green]}
  min_best: 8
  max_chance: 0.4
reward_source: differential
rule:
  points:
    multiply:
      - 2
      - subtract: [{least: [places, each.level]}, {most: [places, each.level]}]
