description: Doubao Seed 2.0 Mini
model: doubao
model_args:
  model: doubao-seed-2-0-mini-260215
  frame_range: [16, 1280]
  extra_body: {thinking: {type: enabled}}
generation_kwargs:
  max_gen_toks: 32768  # Room to think.
