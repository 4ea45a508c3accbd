id: 2
theme: gallery
layout: geometric
mechanics: [containment]
hidden_rule: >-
  The first pick of a piece pays 3 if it lies inside exactly one frame, and costs 1 if it lies inside both or neither.
engine: pick
max_actions: 4
board:
  arrangement: scatter
  places: 12
  frames: 2
  pieces:
    - {count: 12, shape: [square, diamond, heart], colour: [blue, orange, green]}
  require:
    and:
      - equal: [{count: [places, {equal: [each.frames, 1]}]}, 4]
      - at_most: [2, {count: [places, {equal: [each.frames, 2]}]}]
      - at_most: [2, {count: [places, {equal: [each.frames, 0]}]}]
      - equal: # Each frame has a piece of its own, or the rule could be about one of the two.
          - 0
          - least:
              - where: [places, {equal: [each.frames, 1]}]
              - least: [{where: [places, {equal: [each.frames, 1]}]}, {shared_frames: [each, outer]}]
reward_source: collect
rule:
  points:
    if: [{equal: [here.frames, 1]}, 3, -1]
