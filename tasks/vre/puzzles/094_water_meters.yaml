id: 94
salt: 1
theme: beach
layout: graph
mechanics: [resources, comparison]
hidden_rule: >-
  The first pour along a line pays by the line's colour, {{ hidden.rate.blue }} for blue and {{ hidden.rate.orange }}
  for orange, but only if the giving tank is left with at least as much as the receiving one then holds. Paid or not, it
  uses the line up: later pours along it, in either direction, still move a unit but pay nothing.
engine: pour
max_actions: 4
board:
  arrangement: network
  places: 5
  links: {colour: [blue, orange]}
  pieces:
    - {count: 5, level: [0, 1, 2, 3, 4, 5, 6]}
  min_best: 8
hidden:
  rate: {kind: values, keys: [blue, orange], from: [2, 3, 5]}
reward_source: condition
rule:
  points:
    if:
      - and:
          - not: link.used
          - at_most: [here.level, previous.level]
      - lookup: [hidden.rate, link.colour]
      - 0
