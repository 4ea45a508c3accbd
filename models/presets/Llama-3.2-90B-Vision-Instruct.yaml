description: Llama 3.2 90B Vision Instruct, on your vLLM server
model: vllm
model_args:
  model: meta-llama/Llama-3.2-90B-Vision-Instruct
