id: 65
theme: harbour
layout: stateful
mechanics: [memory, matching, order]
hidden_rule: >-
  Squares are parcels: you take one on your first visit to it, which pays nothing. The first visit to the flag pays 3
  for each {{ hidden.wants.flag }} parcel that you have taken by then, and the first visit to the door pays 3 for each
  {{ hidden.wants.door }} one. Later visits pay nothing, even if you came empty-handed before.
engine: walk
max_actions: 6
board:
  arrangement: network
  places: 9
  pieces:
    - {count: 6, shape: square, colour: [blue, orange]}
    - {count: 2, shape: [flag, door]}
  min_best: 12
hidden:
  wants: {kind: pairings, keys: [flag, door], from: [blue, orange]}
reward_source: collect
rule:
  points:
    multiply:
      - 3
      - count:
          - where: [places, {equal: [each.shape, square]}]
          - and: [each.collected, {equal: [each.colour, {lookup: [hidden.wants, here.shape]}]}]
