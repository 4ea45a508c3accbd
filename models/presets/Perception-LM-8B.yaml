description: Perception-LM 8B
model: hf
model_args:
  pretrained: facebook/Perception-LM-8B
