include: vet_cup_mini.yaml
task: vet_cup_mini_unseen
about: vet_cup_mini, in four scenes that the miniature never trains on
doc_source:
  {type: shell_game, game: cup, count: 200, seed: 0, split: test, resolution: [64, 48], fps: 4,
   scene: [201, 202, 203, 204]}
