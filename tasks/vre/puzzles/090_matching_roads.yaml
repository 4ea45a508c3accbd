id: 90
theme: metro
layout: graph
mechanics: [matching, adjacency]
hidden_rule: >-
  The first visit to a piece pays 3 if you arrive along a line of the colour paired with its shape: blue for a
  {{ hidden.serves.blue }}, orange for a {{ hidden.serves.orange }} and green for a {{ hidden.serves.green }}. Along any
  other line it pays nothing, and the piece's chance is spent. Later visits, and the starting place, pay nothing.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 10
  links: {colour: [blue, orange, green]}
  pieces:
    - {count: 9, shape: [circle, triangle, square]}
  min_best: 12
hidden:
  serves: {kind: pairings, keys: [blue, orange, green], from: [circle, triangle, square]}
reward_source: collect
rule:
  points:
    if: [{equal: [here.shape, {lookup: [hidden.serves, link.colour]}]}, 3, 0]
