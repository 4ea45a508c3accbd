include: _published.yaml
task: vet_swaps_published
doc_source: {type: vetbench, game: cup}
matrix:
  swaps:
    0: {doc_source.swaps: 0}
    1: {doc_source.swaps: 1}
    2: {doc_source.swaps: 2}
    3: {doc_source.swaps: 3}
    4: {doc_source.swaps: 4}
    # The sgcot prompt asks about the end.
    start: {doc_source.swaps: 0, doc_source.about: start, prompts: {}}
