include: [../../recipes/sgcot.yaml, _every_stage.yaml]
samples: {vet_cup_mini: 300}
# docs/miniature.md gives the reason for each of these.
jitter: 0
round_to: 100
max_clock_start: 12
epochs: 5
learning_rate: 5e-3
weight_decay: 0
kl_weight: 0.5
