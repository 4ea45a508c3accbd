id: 43
theme: desert
layout: grid
mechanics: [matching, keys_and_doors]
hidden_rule: >-
  A blue door can be entered only by moving {{ hidden.way_in.blue }}, a yellow one only by moving
  {{ hidden.way_in.yellow }} and a pink one only by moving {{ hidden.way_in.pink }}. From any other side it blocks you,
  even after a visit. You can leave it in any direction. A door pays its number the first time that you enter it, and
  nothing else pays.
engine: step
max_actions: 7
board:
  arrangement: grid
  columns: 4
  rows: 4
  pieces:
    - {count: 6, shape: door, colour: [blue, yellow, pink], number: [1, 2, 3, 4, 5, 6]}
  require: # No door opens only towards the edge.
    equal:
      - count:
          - places
          - not: {equal: [{next_to: [each, {clockwise: {clockwise: {lookup: [hidden.way_in, each.colour]}}}]}, null]}
      - 6
  min_best: 12
hidden:
  way_in: {kind: pairings, keys: [blue, yellow, pink], from: [up, right, down, left]}
reward_source: collect
rule:
  allow:
    or:
      - not: {equal: [here.shape, door]}
      - equal: [direction, {lookup: [hidden.way_in, here.colour]}]
  points:
    if: [{equal: [here.shape, door]}, here.number, 0]
