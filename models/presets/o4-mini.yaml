description: OpenAI o4-mini
model: openai
model_args:
  model: o4-mini-2025-04-16
  max_tokens_field: max_completion_tokens
  fixed_temperature: 1
generation_kwargs:
  max_gen_toks: 100000  # Room to think.
