# Frames, since vLLM thins a video file to 32 frames by default, and doesn't tell the client.
description: Your own vLLM server. Give model=
model: openai
model_args:
  base_url: http://localhost:8000/v1
  api_key_env: {VLLM_API_KEY: []}
  num_concurrent: 32
  max_images: null
  max_request_mb: null
