description: InternVL3 78B, on your vLLM server
model: vllm
model_args:
  model: OpenGVLab/InternVL3-78B
