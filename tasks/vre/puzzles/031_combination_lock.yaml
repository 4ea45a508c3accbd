id: 31
theme: laboratory
layout: stateful
mechanics: [order, memory, keys_and_doors]
hidden_rule: >-
  A lock waits for a {{ hidden.code["1"] }}, then a {{ hidden.code["2"] }}, then a {{ hidden.code["3"] }}. Picking the
  shape that it waits for pays 1 at the first stage, 2 at the second and 3 at the third, after which it starts again.
  Any other pick pays nothing and sends it back to waiting for the first shape, even if that is the shape just picked.
  Colour doesn't matter, and a place can be picked again.
engine: pick
max_actions: 5
board:
  arrangement: ring
  places: 7
  links: false
  pieces:
    - {count: 7, shape: [star, heart, triangle, square, cross], colour: [blue, yellow, pink]}
hidden:
  code: {kind: values, keys: [1, 2, 3], from: [star, heart, triangle, square, cross]}
reward_source: condition
rule:
  memory:
    stage: 1
  points:
    if: [{equal: [here.shape, {lookup: [hidden.code, memory.stage]}]}, memory.stage, 0]
  effects:
    - set: memory.stage
      to:
        if:
          - equal: [here.shape, {lookup: [hidden.code, memory.stage]}]
          - add: [{mod: [memory.stage, 3]}, 1]
          - 1
