id: 59
theme: night
layout: geometric
mechanics: [distance]
hidden_rule: >-
  The first pick of a piece pays 3 if it is exactly {{ hidden.radius }} steps from the star, counting columns apart plus
  rows apart. The first pick of any other piece, the star included, costs 1. Picking a piece again pays nothing. Colour
  and size don't matter.
engine: pick
max_actions: 4
board:
  arrangement: scatter
  places: 12
  pieces:
    - {count: 1, shape: star, colour: yellow, size: 3}
    - {count: 11, shape: circle, colour: [orange, green], size: [1, 3]}
  require: # Four pieces are on the orbit and two or more inside it, or the rule could be about nearness.
    equal:
      - 1
      - count:
          - where: [places, {equal: [each.shape, star]}]
          - and:
              - equal: [{count: [places, {equal: [{distance: [each, outer]}, hidden.radius]}]}, 4]
              - less: [2, {count: [places, {less: [{distance: [each, outer]}, hidden.radius]}]}]
              - less: [1, {count: [places, {less: [hidden.radius, {distance: [each, outer]}]}]}]
hidden:
  radius: {kind: values, from: [2, 3, 4]}
reward_source: collect
rule:
  points:
    if:
      - equal: [{distance: [here, {first: [places, {equal: [each.shape, star]}]}]}, hidden.radius]
      - 3
      - -1
