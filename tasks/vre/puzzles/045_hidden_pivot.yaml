id: 45
theme: harbour
layout: geometric
mechanics: [distance, arithmetic]
hidden_rule: >-
  The row rests on an unseen pivot under place {{ "ABCDEF"[hidden.pivot] }}. Each piece is worth its number times its
  distance from the pivot, counted in places. A swap pays the change in the total worth, which may be negative.
engine: swap
max_actions: 4
board:
  arrangement: row
  places: 6
  pieces:
    - {count: 6, number: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  min_best: 14
  max_chance: 0.4
hidden:
  pivot: {kind: values, from: [2, 3]}
reward_source: differential
rule:
  points:
    sum:
      - places
      - multiply: [each.number, {difference: [each.x, hidden.pivot]}]
