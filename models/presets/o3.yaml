description: OpenAI o3
model: openai
model_args:
  model: o3-2025-04-16
  max_tokens_field: max_completion_tokens
  fixed_temperature: 1
generation_kwargs:
  max_gen_toks: 100000  # Room to think.
