description: Claude 3.7 Sonnet without thinking
model: anthropic
model_args:
  model: claude-3-7-sonnet-20250219
