id: 69
salt: 1
theme: forest
layout: graph
mechanics: [adjacency, connectivity, counting]
hidden_rule: >-
  The first pick of a place pays 2 for each triangle that it is a corner of. A triangle is three places that lines join
  directly to one another. Picking a place again pays nothing. Shape and colour don't matter.
engine: pick
max_actions: 3
board:
  arrangement: network
  places: 11
  pieces:
    - {count: 11, shape: [circle, star], colour: [yellow, pink]}
  min_best: 10
  max_chance: 0.4
reward_source: collect
rule:
  points: # Each triangle is counted from both of its other corners.
    sum:
      - neighbours: here
      - count: [{neighbours: each}, {equal: [{hops: [each, here]}, 1]}]
