id: 87
salt: 4
theme: harbour
layout: grid
mechanics: [transport, irreversible_moves]
hidden_rule: >-
  Walking into a square pushes it one cell onwards, and you take its place. You are blocked if the edge or another
  square is behind it. Pushing a square onto a flag pays 5 and removes both. You can walk over flags, and nothing else
  pays.
engine: step
max_actions: 7
board:
  arrangement: grid
  columns: 5
  rows: 4
  pieces:
    - {count: 3, shape: square, colour: orange}
    - {count: 4, shape: flag, colour: blue}
  require: # Squares start away from the edge, where they could get stuck, and one can reach a flag in two steps.
    and:
      - equal: [{least: [{where: [places, {equal: [each.shape, square]}]}, {count: [{neighbours: each}, true]}]}, 4]
      - less:
          - 0
          - sum:
              - where: [{neighbours: start}, {not: {equal: [each.shape, square]}}]
              - count:
                  - neighbours: each
                  - and:
                      - equal: [each.shape, square]
                      - equal: [{get: [{next_to: [each, {heading: [outer, each]}]}, shape]}, flag]
  min_best: 10
reward_source: condition
rule:
  allow:
    or:
      - not: {equal: [here.shape, square]}
      - and:
          - not: {equal: [{next_to: [here, direction]}, null]}
          - not: {equal: [{get: [{next_to: [here, direction]}, shape]}, square]}
  points:
    if:
      - and: [{equal: [here.shape, square]}, {equal: [{get: [{next_to: [here, direction]}, shape]}, flag]}]
      - 5
      - 0
  effects:
    - for_each: {neighbours: here}
      when: {and: [{equal: [here.shape, square]}, {equal: [each, {next_to: [here, direction]}]}]}
      set: each.shape
      to: {if: [{equal: [each.shape, flag]}, null, square]}
    - {when: {equal: [here.shape, square]}, set: here.shape, to: null}
