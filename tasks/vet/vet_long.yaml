include: vet_cup.yaml
task: vet_long
matrix:
  doc_source.swaps: [10, 15, 20]
aggregate_metric_list: [{metric: exact_match}]
