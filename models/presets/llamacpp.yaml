description: Your own llama.cpp server. Give model=
model: openai
model_args:
  base_url: http://localhost:8080/v1
  api_key_env: {LLAMA_API_KEY: []}
  num_concurrent: 4  # The server's default number of slots.
  max_images: null
  max_request_mb: null
