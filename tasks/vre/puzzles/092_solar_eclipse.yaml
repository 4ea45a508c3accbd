id: 92
salt: 5
theme: night
layout: geometric
mechanics: [alignment, line_of_sight]
hidden_rule: >-
  The first pick of a piece pays 4 if another piece, picked or not, lies exactly on the straight line between it and the
  star, at any slope. Every other pick pays nothing. Colour and size don't matter.
engine: pick
max_actions: 4
board:
  arrangement: scatter
  places: 12
  pieces:
    - {count: 1, shape: star, colour: yellow, size: 3}
    - {count: 11, shape: circle, colour: [orange, green], size: [1, 3]}
  require: # Exactly four pieces are in shadow.
    equal:
      - 4
      - count:
          - places
          - less: [0, {count: [{between: [each, {first: [places, {equal: [each.shape, star]}]}]}, true]}]
reward_source: collect
rule:
  points:
    if:
      - less: [0, {count: [{between: [here, {first: [places, {equal: [each.shape, star]}]}]}, true]}]
      - 4
      - 0
