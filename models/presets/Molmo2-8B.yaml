description: Molmo2 8B
model: hf
model_args:
  pretrained: allenai/Molmo2-8B
