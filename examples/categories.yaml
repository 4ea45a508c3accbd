# Scores by category, with an interval that counts the questions on one video as one observation.
include: options_in_one_column.yaml
task: example_categories
breakdowns:
  kind: kind
  options: "{{ options | length }}"
cluster_by: clip
