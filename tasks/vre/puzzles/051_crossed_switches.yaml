id: 51
theme: canyon
layout: stateful
mechanics: [remapped_controls, arithmetic]
hidden_rule: >-
  The switches are crossed: naming A switches lamp {{ hidden.wiring.A }}, B switches {{ hidden.wiring.B }}, C switches
  {{ hidden.wiring.C }}, D switches {{ hidden.wiring.D }} and E switches {{ hidden.wiring.E }}. F switches itself. A
  lamp pays its number when it comes on, and costs its number when it goes out.
engine: toggle
max_actions: 3
board:
  arrangement: ring
  places: 6
  links: false
  pieces:
    - {count: 6, lit: [true, false, false], number: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  min_best: 16
hidden:
  wiring: {kind: remapping, keys: [A, B, C, D, E]}
reward_source: differential
rule:
  points:
    sum: [{where: [places, each.lit]}, each.number]
