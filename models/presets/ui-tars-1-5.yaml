description: Doubao 1.5 UI-TARS
model: doubao
model_args:
  model: doubao-1-5-ui-tars-250428
  video_mode: frames  # It is only known to take pictures.
generation_kwargs:
  max_gen_toks: 16384  # Room to think.
