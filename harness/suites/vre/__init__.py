"""VRE: puzzles whose hidden rule a model must discover by exploring.

`puzzle_file` makes a document from a YAML file, with `generation` and `solver`. `environment` plays it: `replies` reads
the model's actions, `board` applies them, and `rule`, written in the language of `expressions`, gives the points.
`checks` validates puzzle files, with `learner` and `mutations`. `hard` generates rules in place of reading them.
"""

ENTRY_POINTS = {
    "harness.sources": {
        "puzzles": "harness.suites.vre.source:PuzzleSource",
        "vre_published": "harness.suites.vre.published:PublishedPuzzleSource",
        "generated_puzzles": "harness.suites.vre.hard.source:GeneratedPuzzleSource",
    },
    "harness.environments": {
        "hidden_rule": "harness.suites.vre.environment:HiddenRuleEnvironment",
        "generated_rule": "harness.suites.vre.hard.environment:GeneratedRuleEnvironment",
    },
    "harness.demonstrators": {
        "hidden_rule": "harness.suites.vre.demonstration:PuzzleDemonstrator",
        "generated_rule": "harness.suites.vre.demonstration:GeneratedPuzzleDemonstrator",
    },
    "harness.screens": {
        "hidden_rule": "harness.suites.vre.screens:PuzzleScreen",
    },
    "harness.views": {"vre": "harness.suites.vre.views:VreView"},
    "harness.analyses": {
        "learning": "harness.suites.vre.learning:LearningAnalysis",
        "clauses": "harness.suites.vre.hard.analysis:ClauseAnalysis",
    },
    "harness.exporters": {"dataset": "harness.suites.vre.export:export"},
}
