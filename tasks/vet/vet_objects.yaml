include: _shell_game.yaml
task: vet_objects
doc_source: {type: shell_game, game: cup, count: 50, seed: 0}
matrix:
  cups:
    # With one number of swaps, the start alone would give the answer.
    2: {doc_source.objects: 2, doc_source.count: 40, doc_source.swaps: [4, 5]}
    4: {doc_source.objects: 4}
    5: {doc_source.objects: 5}
aggregate_metric_list: [{metric: exact_match}]
