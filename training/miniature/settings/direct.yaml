include: [../../recipes/direct.yaml, _on_video.yaml]
