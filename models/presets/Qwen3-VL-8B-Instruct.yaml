description: Qwen3-VL 8B Instruct
model: hf
model_args:
  pretrained: Qwen/Qwen3-VL-8B-Instruct
