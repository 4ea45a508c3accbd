# Nothing to see: descriptions stand for the pictures.
task: vre_text
include: vre.yaml
environment: {type: hidden_rule, boards: descriptions}
