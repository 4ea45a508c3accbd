# From the video to the target's true track, with no answer: the skill that `sgcot` takes for granted.
base_model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
output_dir: SmolVLM2-tracking
merge: true  # So that it can be the base of `sgcot`.

samples: {vet_cup: 1000, vet_card: 500}
video: {fps: 4}  # The tasks' 8 would leave this model's context no room for the track.
reply: "{{ track }}"
jitter: 0
held_out: 30

loss_after: null
end_token: true
