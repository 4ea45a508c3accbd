description: Qwen2.5-VL 72B Instruct, on your vLLM server
model: vllm
model_args:
  model: Qwen/Qwen2.5-VL-72B-Instruct
