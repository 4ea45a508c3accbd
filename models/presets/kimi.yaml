description: Moonshot's Kimi. Give model=
model: openai
model_args:
  base_url: https://api.moonshot.ai/v1
  api_key_env: {MOONSHOT_API_KEY: [moonshot.ai, moonshot.cn]}
  stream: true
  fixed_temperature: 1  # 0.6 if thinking is turned off.
  video_mode: native
  max_images: null
  max_request_mb: 100
