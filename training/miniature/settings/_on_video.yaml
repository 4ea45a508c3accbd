# `tracking` and `direct` get the same games.
include: _every_stage.yaml
samples: {vet_cup_mini: 1500}
video: {fps: 4}
lora_rank: null
merge: false
optimizer: muon
weight_decay: 0.03
