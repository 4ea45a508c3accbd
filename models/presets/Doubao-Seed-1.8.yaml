description: Doubao Seed 1.8
model: doubao
model_args:
  model: doubao-seed-1-8-251228
  frame_range: [16, 1280]
  extra_body: {thinking: {type: enabled}}
generation_kwargs:
  max_gen_toks: 32768  # Room to think.
