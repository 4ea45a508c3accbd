description: Doubao 1.5 Vision Pro
model: doubao
model_args:
  model: doubao-1-5-vision-pro-250328
  video_mode: frames  # It is only known to take pictures.
