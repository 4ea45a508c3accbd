description: Qwen-VL-Max
model: qwen
model_args:
  model: qwen-vl-max-2025-04-08
