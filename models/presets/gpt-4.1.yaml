description: GPT-4.1
model: openai
model_args:
  model: gpt-4.1-2025-04-14
  max_tokens_field: max_completion_tokens
