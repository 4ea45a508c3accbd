description: xAI's Grok. Give model=
model: openai
model_args:
  base_url: https://api.x.ai/v1
  api_key_env: {XAI_API_KEY: [x.ai]}
