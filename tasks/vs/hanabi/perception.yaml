task: vs_hanabi_perception
include: ../_perception.yaml
doc_source:
  type: game_states
  game: hanabi
  count: 400
  per_draw: 2
  mix: # The paper's players are models. These score about as much, and lose lives as they do.
    - seats: [bold, bold]
    - seats: [&erratic {type: careful, noise: 0.1}, *erratic]
metadata:
  version: 1
