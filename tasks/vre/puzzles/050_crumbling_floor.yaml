id: 50
theme: workshop
layout: grid
mechanics: [irreversible_moves, adjacency, memory]
hidden_rule: >-
  Every cell that you leave crumbles, the start included, and then blocks you. A step pays 1 for each crumbled cell that
  shares a side with the cell reached, not counting the one just left. If the cell reached holds a diamond, it pays 3
  for each instead. Walls don't count as crumbled.
engine: step
max_actions: 7
board:
  arrangement: grid
  columns: 4
  rows: 4
  walls: 1
  pieces:
    - {count: 4, shape: diamond, colour: [blue, yellow]}
  min_best: 8
reward_source: condition
rule:
  allow:
    equal: [here.mark, 0]
  points:
    multiply:
      - sum: [{neighbours: here}, each.mark]
      - if: [{equal: [here.shape, diamond]}, 3, 1]
  effects:
    - {set: previous.mark, to: 1}
