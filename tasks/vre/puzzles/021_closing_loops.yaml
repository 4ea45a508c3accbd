id: 21
salt: 5
theme: library
layout: graph
mechanics: [connectivity, memory]
hidden_rule: >-
  A move pays the number on its line if it closes a loop: it comes back to a place where you have already been, the
  start included, along a line that you haven't yet taken in either direction. Every other move pays nothing.
engine: walk
max_actions: 6
board:
  arrangement: network
  places: 7
  links: {number: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  min_best: 11
reward_source: condition
rule:
  points:
    if:
      - and:
          - not: link.used
          - equal: [here.mark, 1]
      - link.number
      - 0
  effects:
    - {set: previous.mark, to: 1}
