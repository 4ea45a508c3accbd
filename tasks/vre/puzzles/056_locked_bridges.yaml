id: 56
theme: laboratory
layout: graph
mechanics: [keys_and_doors, memory]
hidden_rule: >-
  Lines that are {{ hidden.locked }} block you until you have visited the key, and are open from then on. A blocked move
  pays nothing and leaves you where you are. The first visit to a number pays that number. Nothing else pays.
engine: walk
max_actions: 5
board:
  arrangement: network
  places: 9
  links: {colour: [blue, orange, green]}
  pieces:
    - {count: 1, shape: key, colour: yellow}
    - {count: 6, number: [1, 2, 3]}
    - {count: 1, number: 9}
  require: # The 9, which `min_best` needs, is locked in, and a locked line can be met before the key.
    and:
      - equal:
          - 0
          - sum:
              - where: [places, {equal: [each.number, 9]}]
              - count: [{neighbours: each}, {not: {equal: [{link_colour: [outer, each]}, hidden.locked]}}]
      - less: [0, {count: [{neighbours: start}, {equal: [{link_colour: [start, each]}, hidden.locked]}]}]
      - equal: [{hops: [start, {first: [places, {equal: [each.shape, key]}]}]}, 2]
  min_best: 13
hidden:
  locked: {kind: values, from: [blue, orange, green]}
reward_source: collect
rule:
  memory:
    has_key: false
  allow:
    or: [memory.has_key, {not: {equal: [link.colour, hidden.locked]}}]
  points:
    if: [{equal: [here.number, null]}, 0, here.number]
  effects:
    - {when: {equal: [here.shape, key]}, set: memory.has_key, to: true}
