include: _variants.yaml
environment:
  type: game_reasoning
cluster_by: draw
breakdowns: [players]
analyses: [yardsticks]
