include: [../../recipes/sgcot.yaml, _every_stage.yaml]
samples: {vet_cup_mini: 300}
jitter: 0  # A coordinate is one token, and a shifted one would be a token that the model has never seen.
epochs: 3
learning_rate: 3e-3
lora_dropout: 0.3  # Without it, what is learnt from text fails once a video comes first.
