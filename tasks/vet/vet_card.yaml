include: _shell_game.yaml
task: vet_card
doc_source: {type: shell_game, game: card, count: 50, seed: 0}
