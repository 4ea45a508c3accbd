# Frames, since vLLM samples a video file by a rule of the model's family, and doesn't tell the client.
description: Your own vLLM server. Give model=
model: openai
model_args:
  base_url: http://localhost:8000/v1
  api_key_env: {VLLM_API_KEY: []}
  num_concurrent: 32
  max_images: null
  max_request_mb: null
