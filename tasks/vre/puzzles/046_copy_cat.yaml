id: 46
theme: library
layout: stateful
mechanics: [rotation, memory, matching]
hidden_rule: >-
  A turn pays the arrow's number if it leaves it pointing the way that the turn just before left its arrow. Otherwise it
  pays nothing, so the first turn pays nothing, and nor does turning one arrow twice in a row.
engine: turn
max_actions: 5
board:
  arrangement: ring
  places: 5
  links: false
  pieces:
    - {count: 2, facing: [up, right, down, left], number: [4, 5, 6]}
    - {count: 3, facing: [up, right, down, left], number: [1, 2, 3]}
  min_best: 9
reward_source: condition
rule:
  memory:
    last: {empty: direction}
  points:
    if: [{equal: [here.facing, memory.last]}, here.number, 0]
  effects:
    - {set: memory.last, to: here.facing}
