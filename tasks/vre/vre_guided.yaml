# Nothing to explore: the reference learner's attempts and their points are given.
task: vre_guided
include: vre.yaml
doc_source: {type: puzzles, path: puzzles, seed: 0, guided: true}
environment: {type: hidden_rule, given: attempts}
