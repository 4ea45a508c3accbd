id: 35
salt: 2
theme: orchard
layout: graph
mechanics: [comparison, adjacency]
hidden_rule: >-
  A move pays 3 if no line at the place that it leaves has a lower number than the line that it takes, and costs 1
  otherwise. Lines already taken count in that comparison, but taking one again, in either direction, pays nothing.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 8
  links: {number: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
  require: # The first move is already a choice.
    at_most: [3, {count: [{neighbours: start}, true]}]
  min_best: 11
  max_chance: 0.4
reward_source: condition
rule:
  points:
    if:
      - link.used
      - 0
      - if:
          - equal: [link.number, {least: [{neighbours: previous}, {link_number: [previous, each]}]}]
          - 3
          - -1
