description: Gemini 3 Flash Preview
model: gemini
model_args:
  model: gemini-3-flash-preview
  extra_body: {generationConfig: {thinkingConfig: {includeThoughts: true}}}
generation_kwargs:
  max_gen_toks: 65536  # Room to think.
  do_sample: true
  temperature: 1  # As in both papers.
