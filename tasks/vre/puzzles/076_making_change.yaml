id: 76
theme: casino
layout: graph
mechanics: [arithmetic, memory]
hidden_rule: >-
  A move pays 3 if the number on its line and the number on the line taken just before it add up to
  {{ hidden.total }}. Every other move, the first included, pays nothing. A line that you have taken is blocked in both
  directions.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 8
  links: {number: [2, 3, 4, 5]}
  min_best: 9
hidden:
  total: {kind: values, from: [6, 7, 8]}
reward_source: condition
rule:
  memory:
    last: {empty: number}
  allow: {not: link.used}
  points:
    if: [{equal: [{add: [memory.last, link.number]}, hidden.total]}, 3, 0]
  effects:
    - {set: memory.last, to: link.number}
