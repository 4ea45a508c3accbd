description: Qwen3-VL 30B-A3B Instruct
model: hf
model_args:
  pretrained: Qwen/Qwen3-VL-30B-A3B-Instruct
