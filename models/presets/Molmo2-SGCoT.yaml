description: Molmo2 8B, trained to track before it answers
model: hf
model_args:
  pretrained: Molmo2-SGCoT
