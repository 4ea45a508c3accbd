id: 32
theme: meadow
layout: grid
mechanics: [rotation, line_of_sight]
hidden_rule: >-
  The first turn of an arrow pays 1 for each cell straight ahead of it in its new direction, up to a wall or the edge.
  Other arrows don't block the view, and their cells count. Later turns of the same arrow pay nothing, and colour
  doesn't matter.
engine: turn
max_actions: 3
board:
  arrangement: grid
  columns: 5
  rows: 5
  walls: 4
  pieces:
    - {count: 9, facing: [up, right, down, left], colour: [blue, yellow]}
  require: # At least two arrows will look at a wall with open cells behind it.
    at_most:
      - 2
      - count:
          - where: [places, {not: {equal: [each.facing, null]}}]
          - less:
              - count: [{ahead: [each, {clockwise: each.facing}]}, true]
              - count:
                  - places
                  - and:
                      - or: [{equal: [each.x, outer.x]}, {equal: [each.y, outer.y]}]
                      - equal: [{heading: [outer, each]}, {clockwise: outer.facing}]
  min_best: 8
reward_source: collect
rule:
  points:
    count: [{ahead: [here, here.facing]}, true]
