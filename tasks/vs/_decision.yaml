include: _variants.yaml
metric_list:
  - metric: normalized_return
  - metric: return
analyses: [moves]
