id: 75
theme: workshop
layout: grid
mechanics: [alignment, counting]
hidden_rule: >-
  A lit lamp is worth 2 while no other lit lamp is anywhere in its row or its column, and nothing otherwise. A switch
  pays the change in the total worth.
engine: toggle
max_actions: 3
board:
  arrangement: grid
  columns: 4
  rows: 4
  pieces:
    - {count: 3, lit: true}
    - {count: 8, lit: false}
  require: # Each lit lamp starts in line with another, so the board starts at its least worth.
    equal:
      - count:
          - where: [places, each.lit]
          - less:
              - 1
              - count: [{where: [places, each.lit]}, {or: [{equal: [each.x, outer.x]}, {equal: [each.y, outer.y]}]}]
      - 3
  min_best: 8
reward_source: differential
rule:
  points:
    multiply:
      - 2
      - count:
          - where: [places, each.lit]
          - equal:
              - count: [{where: [places, each.lit]}, {or: [{equal: [each.x, outer.x]}, {equal: [each.y, outer.y]}]}]
              - 1
