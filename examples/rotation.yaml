# Against position bias, each question is asked once with each option first.
include: options_in_one_column.yaml
task: example_rotation
choices: {rotate: true}
metric_list:
  - metric: exact_match  # The share of a question's rotations that are right.
  - metric: circular  # Whether all of them are.
