# For tuning, since the scenes of vet_cup_mini_unseen are kept for the test.
include: ../../tasks/vet/vet_cup_mini.yaml
task: vet_cup_mini_validation_scenes
doc_source:
  {type: shell_game, game: cup, count: 200, seed: 0, split: validation, resolution: [64, 48], fps: 4,
   scene: [101, 102, 103, 104]}
