include: _published.yaml
task: vet_objects_published
doc_source: {type: vetbench, game: cup}
# The sgcot prompt lists no options, and its answers (left, middle, right) are those of three cups.
prompts: {}
matrix: {doc_source.objects: [2, 4, 5]}
