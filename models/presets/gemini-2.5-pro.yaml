description: Gemini 2.5 Pro
model: gemini
model_args:
  model: gemini-2.5-pro
  extra_body: {generationConfig: {thinkingConfig: {includeThoughts: true}}}
generation_kwargs:
  max_gen_toks: 65536  # Room to think.
  do_sample: true
  temperature: 1  # As in both papers.
