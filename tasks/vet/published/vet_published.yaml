group: vet_published
task: [vet_cup_published, vet_card_published]
aggregate_metric_list: [{metric: exact_match}]
