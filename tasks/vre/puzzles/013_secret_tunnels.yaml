id: 13
salt: 8
theme: autumn
layout: graph
mechanics: [transport]
hidden_rule: >-
  A tunnel joins the two doors: whenever you move onto one, you are put on the other, and your next move starts from
  there. The first visit to a circle pays its number. Nothing else pays.
engine: walk
max_actions: 4
board:
  arrangement: tree
  places: 11
  pieces:
    - {count: 2, shape: door, colour: orange}
    - {count: 7, shape: circle, colour: yellow, number: [1, 1, 2, 2, 2, 3, 3]}
    - {count: 1, shape: circle, colour: yellow, number: 7}
  require: # The doors are far apart, and the 7, which `min_best` needs, is too far to walk to.
    and:
      - less: [4, {hops: [start, {first: [places, {equal: [each.number, 7]}]}]}]
      - less:
          - 3
          - most:
              - where: [places, {equal: [each.shape, door]}]
              - hops: [each, {first: [places, {equal: [each.shape, door]}]}]
  min_best: 11
reward_source: collect
rule:
  points:
    if: [{equal: [here.shape, circle]}, here.number, 0]
  effects:
    - when: {equal: [here.shape, door]}
      set: here
      to: {first: [places, {and: [{equal: [each.shape, door]}, {not: {equal: [each, here]}}]}]}
