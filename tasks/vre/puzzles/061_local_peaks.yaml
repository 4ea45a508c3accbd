id: 61
theme: sunset
layout: graph
mechanics: [adjacency, comparison]
hidden_rule: >-
  The first visit to a number pays 4 if it is higher than every number that a line joins it to, visited or not. Every
  other move pays nothing.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 12
  pieces:
    - {count: 11, number: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}
  require:
    and:
      - equal: # Every place has a number to compare with.
          - 0
          - count: [places, {equal: [{most: [{neighbours: each}, each.number]}, null]}]
      - at_most: # One peak is low, so being high isn't the rule.
          - least: [{where: [places, {less: [{most: [{neighbours: each}, each.number]}, each.number]}]}, each.number]
          - 6
      - at_most: # One high number is no peak.
          - 9
          - most: [{where: [places, {less: [each.number, {most: [{neighbours: each}, each.number]}]}]}, each.number]
  min_best: 12
reward_source: collect
rule:
  points:
    if: [{less: [{most: [{neighbours: here}, each.number]}, here.number]}, 4, 0]
