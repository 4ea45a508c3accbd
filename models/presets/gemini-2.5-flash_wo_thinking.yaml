description: Gemini 2.5 Flash without thinking
model: gemini
model_args:
  model: gemini-2.5-flash
  extra_body: {generationConfig: {thinkingConfig: {thinkingBudget: 0}}}
