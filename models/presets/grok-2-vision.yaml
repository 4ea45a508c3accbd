description: Grok 2 Vision
model: xai
model_args:
  model: grok-2-vision-1212
