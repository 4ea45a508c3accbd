id: 38
salt: 4
theme: autumn
layout: graph
mechanics: [matching, comparison]
hidden_rule: >-
  The first visit to a piece pays 3 if it shares either its shape or its colour, but not both, with the piece that you
  have just left, whether or not that one was new. Every other move pays nothing, including any to or from the starting
  place.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 10
  pieces:
    - {count: 9, shape: [triangle, heart], colour: [blue, orange, green]}
  require: # Two pairs of twins are linked, or sharing both might seem to pay too.
    at_most:
      - 4
      - sum:
          - places
          - count:
              - neighbours: each
              - and: [{equal: [each.shape, outer.shape]}, {equal: [each.colour, outer.colour]}]
  min_best: 12
reward_source: collect
rule:
  points:
    if:
      - equal: [{equal: [here.shape, previous.shape]}, {equal: [here.colour, previous.colour]}]
      - 0
      - 3
