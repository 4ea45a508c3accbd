include: _published.yaml
task: vet_cup_published
doc_source: {type: vetbench, game: cup}
