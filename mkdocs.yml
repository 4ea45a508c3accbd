# `make docs` builds the manual as a site, in site/. The README is its home page: see docs/hooks.py.
site_name: harness
site_description: Evaluate vision-language models on declarative tasks
use_directory_urls: false # So the site also opens without a server.
hooks: [docs/hooks.py]
watch: [README.md]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: /source/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.prune, navigation.tabs]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [site.css]

plugins:
  - search:
      separator: '[\s\-.,:=()\[\]]+' # So that "fps" finds `video.fps`.

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - Run models:
          - running.md
          - models.md
          - local-models.md
          - apis.md
          - costs.md
          - python.md
      - Read and compare results:
          - results.md
          - view.md
          - studies.md
          - tables.md
          - threshold.md
          - tournaments.md
          - play.md
          - sharing.md
      - Write tasks:
          - tasks.md
          - prompts.md
          - video.md
          - scoring.md
          - judges.md
          - hub.md
          - files.md
          - porting.md
          - extending.md
      - Train:
          - training.md
          - miniature.md
          - environments.md
          - reinforcement-learning.md
          - demonstrations.md
  - Benchmarks:
      - Shell game (VET-Bench):
          - shell-game.md
          - shell-game-hard.md
          - fairness.md
      - Hidden rules (VRE-Bench):
          - vre.md
          - vre-hard.md
          - puzzle-format.md
          - puzzle-checks.md
      - Games (VS-Bench):
          - games.md
          - game-rules.md
          - experiment-files.md
      - published.md
      - benchmarks.md
  # `make reference` also writes the groups of this section into docs/reference/README.md.
  - Reference:
      - reference/README.md
      - Commands and Python:
          - Commands and flags: reference/cli.md
          - Config file: reference/run.md
          - Python API: reference/python.md
      - Tasks:
          - Shipped tasks: reference/catalogue.md
          - Task file: reference/task.md
          - Group file: reference/group.md
          - Filters: reference/filters.md
          - Metrics: reference/metrics.md
          - Analyses: reference/analyses.md
          - seeds: reference/seeds.md
          - gymnasium: reference/gymnasium.md
          - selftest (source): reference/selftest_source.md
          - selftest (environment): reference/selftest.md
      - Models:
          - hf: reference/hf.md
          - openai: reference/openai.md
          - anthropic: reference/anthropic.md
          - gemini: reference/gemini.md
          - Preset file: reference/preset.md
      - Results:
          - Results file: reference/results.md
          - Samples file: reference/sample.md
          - Threshold file: reference/threshold.md
          - Tournament file: reference/tournament.md
          - Table layout: reference/layout.md
      - Training:
          - Recipe: reference/recipe.md
          - Miniature model: reference/miniature_model.md
      - Shell game:
          - shell_game: reference/shell_game.md
          - vetbench: reference/vetbench.md
          - perception_test: reference/perception_test.md
      - Hidden rules:
          - Puzzle file: reference/puzzle.md
          - puzzles: reference/puzzle_source.md
          - hidden_rule: reference/hidden_rule.md
          - generated_puzzles: reference/generated_puzzles.md
          - generated_rule: reference/generated_rule.md
          - vre_published: reference/vre_published.md
      - Games:
          - Games and players: reference/games.md
          - game_episodes: reference/game_episodes.md
          - game_decision: reference/game_decision.md
          - game_states: reference/game_states.md
          - game_reasoning and game_perception: reference/game_question.md
          - kuhn_exact: reference/kuhn_exact.md
          - vsbench: reference/vsbench.md
          - vsbench_reasoning and vsbench_perception: reference/vsbench_question.md
      - Files of other projects:
          - VET-Bench metadata: reference/vetbench_metadata.md
          - VET-Bench questions: reference/vetbench_question.md
          - VET-Bench results: reference/vetbench_result.md
          - Perception Test annotations: reference/perception_test_annotations.md
          - VS-Bench rows: reference/vsbench_row.md
          - VS-Bench experiments: reference/vsbench_experiment.md
      - glossary.md
      - speed.md
      - architecture.md
