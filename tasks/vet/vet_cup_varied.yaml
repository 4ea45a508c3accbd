# The games of vet_cup, each in a scene of its own.
include: _shell_game.yaml
task: vet_cup_varied
doc_source: {type: shell_game, game: cup, count: 50, seed: 0, varied: true}
