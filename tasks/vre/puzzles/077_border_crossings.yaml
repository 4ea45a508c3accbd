id: 77
salt: 1
theme: casino
layout: geometric
mechanics: [containment, counting]
hidden_rule: >-
  The first arrival at a place pays 2 for each frame that surrounds just one of the two ends of the move, so entering
  and leaving pay alike. A line that only cuts across a frame gains nothing from it. Your first return to the start
  counts as a first arrival, and later arrivals pay nothing. Shapes don't matter.
engine: walk
max_actions: 5
board:
  arrangement: lattice
  places: 10
  frames: 2
  pieces:
    - {count: 9, shape: [heart, diamond], colour: orange}
  require:
    at_most: [4, {count: [places, {less: [0, each.frames]}]}]
  min_best: 14
  max_chance: 0.35
reward_source: collect
rule:
  points:
    multiply:
      - 2
      - add:
          - subtract: [here.frames, {shared_frames: [previous, here]}]
          - subtract: [previous.frames, {shared_frames: [previous, here]}]
