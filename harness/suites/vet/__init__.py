"""VET-Bench: following objects through a shell game.

- Generated games: `plan` and `generation` decide a game, `motion` and `scene` animate it, and `source` serves it.
  `steps` makes a shuffle harder.
- Published data: `published` and `perception_test`. `result_files` reads result files, and `export` writes them.
- `formats` has the types of the files and documents, and `documents` converts between those and plans.
- Analyses: `frame_rate`, `track_analysis` and `previous_position`.
- Replies to train on: `demonstration`.
- The baseline `--model tracker`: `tracker` and `tracker_vision`.
"""

ENTRY_POINTS = {
    "harness.models": {
        "tracker": "harness.suites.vet.tracker:TrackerModel",
    },
    "harness.sources": {
        "perception_test": "harness.suites.vet.perception_test:PerceptionTestSource",
        "shell_game": "harness.suites.vet.source:ShellGameSource",
        "vetbench": "harness.suites.vet.published:VetBenchSource",
    },
    "harness.demonstrators": {"shell_game": "harness.suites.vet.demonstration:ShellGameDemonstrator"},
    "harness.screens": {
        "shell_game": "harness.suites.vet.screens:ShellGameScreen",
        "vetbench": "harness.suites.vet.screens:ShellGameScreen",
    },
    "harness.views": {"vet": "harness.suites.vet.views:VetView"},
    "harness.analyses": {
        "frame_rate": "harness.suites.vet.frame_rate:FrameRateAnalysis",
        "previous_position": "harness.suites.vet.previous_position:PreviousPositionAnalysis",
        "tracks": "harness.suites.vet.track_analysis:TrackAnalysis",
    },
    "harness.exporters": {"vetbench": "harness.suites.vet.export:export"},
    "harness.result_readers": {"vetbench": "harness.suites.vet.result_files:VetBenchReader"},
}
