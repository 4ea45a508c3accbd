include: [../../recipes/tracking.yaml, _on_video.yaml]
end_token: false  # Or the next stage, which sees no video, would have to undo a stop that was learnt with one.
