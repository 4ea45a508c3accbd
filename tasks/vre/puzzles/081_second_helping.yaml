id: 81
salt: 1
theme: autumn
layout: graph
mechanics: [counting, memory]
hidden_rule: >-
  A piece pays on exactly your second arrival there, by its shape: circle {{ hidden.worth.circle }}, square
  {{ hidden.worth.square }}, heart {{ hidden.worth.heart }}. The first arrival, the third and any later one pay nothing,
  and nor does the empty start.
engine: walk
max_actions: 6
board:
  arrangement: network
  places: 8
  pieces:
    - {count: 7, shape: [circle, square, heart]}
  min_best: 10
  max_chance: 0.35
hidden:
  worth: {kind: values, keys: [circle, square, heart], from: [-1, 2, 5]}
reward_source: condition
rule:
  points:
    if: [{equal: [here.mark, 1]}, {lookup: [hidden.worth, here.shape]}, 0]
  effects:
    - {when: {not: {equal: [here, start]}}, set: here.mark, to: {min: [2, {add: [here.mark, 1]}]}}
