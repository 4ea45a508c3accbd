group: vet
task: [vet_cup, vet_card]
aggregate_metric_list: [{metric: exact_match}]
