id: 48
theme: sunset
layout: geometric
mechanics: [distance, memory]
hidden_rule: >-
  A pick pays 3 if it is a knight's move (two columns and one row, or one column and two rows) from the pick just before
  it, and that piece hasn't been picked before. Other picks, the first included, pay nothing, but the next is still
  measured from them. Shape and colour don't matter.
engine: pick
max_actions: 5
board:
  arrangement: scatter
  places: 7
  pieces:
    - {count: 7, shape: [diamond, circle], colour: [blue, yellow]}
  require: # At least six pairs are a knight's move apart, so that chance picks meet some.
    at_most: [12, {sum: [places, {count: [places, {equal: [{squared_distance: [each, outer]}, 5]}]}]}]
  min_best: 12
reward_source: condition
rule:
  points:
    if:
      - and:
          - equal: [{squared_distance: [previous, here]}, 5]
          - equal: [here.mark, 0]
      - 3
      - 0
  effects:
    - {set: here.mark, to: 1}
