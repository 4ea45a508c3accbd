# `tracking` and `direct` get the same videos, in the same order, for the same steps.
include: _every_stage.yaml
samples: {vet_cup_mini: 1500}
video: {fps: 4}
lora_rank: null
merge: false
max_steps: 3000
batch_size: 4
schedule: linear
learning_rate: 1.5e-3
# At the full rate, the part of the features that all frames share grows until it drowns the rest.
vision_learning_rate: 1.5e-4
