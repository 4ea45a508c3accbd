id: 55
salt: 3
theme: blossom
layout: grid
mechanics: [symmetry, transport]
hidden_rule: >-
  The heart is your twin. Whenever you move, it moves one cell the opposite way, unless a wall or the edge stops it. If
  you are blocked, it stays too. A star that the heart lands on pays its number and vanishes. You take no stars
  yourself, and you and the heart never block each other.
engine: step
max_actions: 5
board:
  arrangement: grid
  columns: 4
  rows: 4
  walls: 1
  pieces:
    - {count: 1, shape: heart, colour: pink}
    - {count: 6, shape: star, colour: yellow, number: [1, 2, 3, 4, 5, 6]}
  require: # The pawn has room to experiment, and the heart starts beside stars.
    and:
      - at_most: [3, {count: [{neighbours: start}, true]}]
      - at_most:
          - 2
          - count: [{neighbours: {first: [places, {equal: [each.shape, heart]}]}}, {equal: [each.shape, star]}]
  min_best: 12
  max_chance: 0.4
reward_source: condition
rule:
  memory:
    twin: {empty: place}
  points:
    sum:
      - where: [places, {equal: [each.shape, star]}]
      - if: [{equal: [{get: [{next_to: [each, direction]}, shape]}, heart]}, each.number, 0]
  effects:
    - set: memory.twin
      to: {first: [places, {equal: [{get: [{next_to: [each, direction]}, shape]}, heart]}]}
    - for_each:
        where: [places, {or: [{equal: [each, memory.twin]}, {equal: [each, {next_to: [memory.twin, direction]}]}]}]
      set: each.shape
      to: {if: [{equal: [each, memory.twin]}, heart, null]}
