id: 12
theme: laboratory
layout: stateful
mechanics: [counting, memory]
hidden_rule: >-
  A pour pays 4 if it brings the receiving tank up to the target for its colour: {{ hidden.target.blue }} for blue and
  {{ hidden.target.pink }} for pink. Each tank pays once.
engine: pour
max_actions: 6
board:
  arrangement: row
  places: 4
  pieces:
    - {count: 4, level: [0, 1, 2, 2, 3, 3], colour: [blue, pink]}
  min_best: 12
  max_chance: 0.35
hidden:
  target: {kind: values, keys: [blue, pink], from: [3, 4, 5]}
reward_source: condition
rule:
  points:
    if:
      - and:
          - equal: [here.mark, 0]
          - equal: [here.level, {lookup: [hidden.target, here.colour]}]
      - 4
      - 0
  effects:
    - {when: {equal: [here.level, {lookup: [hidden.target, here.colour]}]}, set: here.mark, to: 1}
