description: Claude 3.7 Sonnet with extended thinking
model: anthropic
model_args:
  model: claude-3-7-sonnet-20250219
  fixed_temperature: 1
  extra_body: {thinking: {type: enabled, budget_tokens: 48000}}
generation_kwargs:
  max_gen_toks: 64000  # Room to think.
