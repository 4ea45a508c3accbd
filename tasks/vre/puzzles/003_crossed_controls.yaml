id: 3
theme: glacier
layout: grid
mechanics: [remapped_controls, distance]
hidden_rule: >-
  The controls are crossed: up moves {{ hidden.controls.up }}, right moves {{ hidden.controls.right }}, down moves
  {{ hidden.controls.down }} and left moves {{ hidden.controls.left }}. A step pays 1 if it shortens the way to the
  flag, going round walls, and costs 1 if it lengthens it.
engine: step
max_actions: 7
board:
  arrangement: grid
  columns: 5
  rows: 5
  walls: 6
  pieces:
    - {count: 1, shape: flag, colour: orange}
  require: # The pawn has room to experiment.
    at_most: [3, {count: [{neighbours: start}, true]}]
  min_best: 6
  max_chance: 0.3
hidden:
  controls: {kind: remapping, keys: [up, right, down, left]}
reward_source: differential
rule:
  points:
    subtract:
      - 0
      - least:
          - where: [places, {equal: [each.shape, flag]}]
          - hops: [here, each]
