id: 91
theme: circuit
layout: grid
mechanics: [rotation, adjacency]
hidden_rule: >-
  Turning an arrow clockwise also turns each arrow that shares a side with it a quarter turn anticlockwise. That goes no
  further. A turn pays the change in the number of arrows that point {{ hidden.goal }}.
engine: turn
max_actions: 4
board:
  arrangement: grid
  columns: 3
  rows: 2
  pieces:
    - {count: 6, facing: [up, right, down, left]}
  min_best: 4
  max_chance: 0.4
hidden:
  goal: {kind: values, from: [up, right, down, left]}
reward_source: differential
rule:
  points:
    count: [places, {equal: [each.facing, hidden.goal]}]
  effects:
    - {for_each: {neighbours: here}, set: each.facing, to: {clockwise: {clockwise: {clockwise: each.facing}}}}
