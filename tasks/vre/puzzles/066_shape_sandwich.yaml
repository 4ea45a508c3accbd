id: 66
theme: bakery
layout: graph
mechanics: [memory, matching]
hidden_rule: >-
  A move pays 3 if the piece that it reaches has the same shape as the piece reached two moves earlier, and isn't that
  very piece. Every other move pays nothing, as the first two always do. The empty start matches nothing, an action
  that can't be done isn't a move, and colour doesn't matter.
engine: walk
max_actions: 6
board:
  arrangement: web
  places: 10
  pieces:
    - {count: 9, shape: [circle, triangle, heart], colour: [blue, orange]}
  min_best: 12
reward_source: condition
rule:
  memory:
    before: {empty: place}
  points:
    if:
      - and:
          - equal: [here.shape, {get: [memory.before, shape]}]
          - not: {equal: [here, memory.before]}
      - 3
      - 0
  effects:
    - {set: memory.before, to: previous}
