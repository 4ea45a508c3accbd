id: 24
theme: metro
layout: stateful
mechanics: [timing, parity]
hidden_rule: >-
  Arriving at a lamp that is on pays 2, and at one that is off costs 1. After each move has been scored, every lamp
  switches, so the lamps are as first shown for moves 1, 3 and 5, and the opposite for moves 2 and 4. A move to the
  empty start, or along a line that you have already taken in either direction, pays nothing but still switches them.
  An action that can't be done isn't a move.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 9
  pieces:
    - {count: 8, lit: [true, false]}
  min_best: 10
  max_chance: 0.4
reward_source: condition
rule:
  points:
    if:
      - or: [link.used, {equal: [here, start]}]
      - 0
      - if: [here.lit, 2, -1]
  effects:
    - for_each: {where: [places, {not: {equal: [each, start]}}]}
      set: each.lit
      to: {not: each.lit}
