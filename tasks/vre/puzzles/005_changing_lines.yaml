id: 5
theme: metro
layout: graph
mechanics: [order, memory]
hidden_rule: >-
  A move pays 2 if the colour of its line is the one that follows the colour of the line taken before it:
  {{ hidden.follower.blue }} follows blue, {{ hidden.follower.orange }} follows orange, and
  {{ hidden.follower.green }} follows green. Every other move, the first included, pays nothing.
engine: walk
max_actions: 6
board:
  arrangement: network
  places: 9
  links: {colour: [blue, orange, green]}
  min_best: 10
hidden:
  follower: {kind: pairings, keys: [blue, orange, green]}
reward_source: condition
rule:
  memory:
    wanted: {empty: colour}
  points:
    if: [{equal: [link.colour, memory.wanted]}, 2, 0]
  effects:
    - {set: memory.wanted, to: {lookup: [hidden.follower, link.colour]}}
