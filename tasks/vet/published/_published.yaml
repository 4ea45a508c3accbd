# VET-Bench's own videos and questions (Tiedong Liu and Wee Sun Lee, MIT).
include: ../_shell_game.yaml
doc_to_text: question
cluster_by: cluster
