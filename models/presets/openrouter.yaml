# Frames, since only some of its models take video, and at a rate that can't be set.
description: OpenRouter. Give model=
model: openai
model_args:
  base_url: https://openrouter.ai/api/v1
  api_key_env: {OPENROUTER_API_KEY: [openrouter.ai]}
