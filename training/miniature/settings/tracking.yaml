include: [../../recipes/tracking.yaml, _on_video.yaml]
text_share: 0.05
max_clock_start: 12
round_to: 100
max_steps: 3000
learning_rate: 3e-3
vision_learning_rate: 2e-3
end_token: false  # Or the next stage would have to undo the stop.
