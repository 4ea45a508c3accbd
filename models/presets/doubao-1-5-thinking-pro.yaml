description: Doubao 1.5 Thinking Pro
model: doubao
model_args:
  model: doubao-1-5-thinking-pro-m-250428
  video_mode: frames  # It is only known to take pictures.
generation_kwargs:
  max_gen_toks: 16384  # Room to think.
