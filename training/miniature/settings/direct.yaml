include: [../../recipes/direct.yaml, _on_video.yaml]
max_steps: 1500
learning_rate: 1e-3
vision_learning_rate: 3e-4
