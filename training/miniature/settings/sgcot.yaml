include: [../../recipes/sgcot.yaml, _every_stage.yaml]
samples: {vet_cup_mini: 300}
# docs/miniature.md gives the reason for each of these.
video: {fps: 4}
jitter: 0
epochs: 4
schedule: linear
learning_rate: 1e-3
token_learning_rate: 0.2
weight_decay: 0
kl_weight: 0.5
