id: 20
theme: harbour
layout: grid
mechanics: [adjacency, matching]
hidden_rule: >-
  Each colour has a friend: blue's is {{ hidden.friend.blue }}, yellow's is {{ hidden.friend.yellow }} and pink's is
  {{ hidden.friend.pink }}. The first step onto a piece pays 2 for each piece of its friend's colour in the four cells
  diagonally next to it. Pieces stay where they are, and count even if visited. Other steps pay nothing.
engine: step
max_actions: 5
board:
  arrangement: grid
  columns: 4
  rows: 4
  pieces:
    - {count: 15, shape: circle, colour: [blue, yellow, pink]}
  min_best: 12
  max_chance: 0.4
hidden:
  friend: {kind: pairings, keys: [blue, yellow, pink]}
reward_source: collect
rule:
  points:
    multiply:
      - 2
      - count:
          - where: [places, {equal: [{squared_distance: [here, each]}, 2]}]
          - equal: [each.colour, {lookup: [hidden.friend, here.colour]}]
