include: [../../recipes/tracking.yaml, _on_video.yaml]
end_token: false  # Or the next stage would have to undo the stop.
