# The folder's files are inferred: those of the paper's text-only ablation, in the layout of `reasoning`.
include: _published.yaml
task: vs_published_text
doc_source: {type: vsbench, track: text_reasoning}
matrix:
  doc_source.game: [hanabi, breakthrough, monster_hunt]
