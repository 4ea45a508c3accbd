include: _published.yaml
task: vet_card_published
doc_source: {type: vetbench, game: card}
