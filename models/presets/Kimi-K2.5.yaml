description: Kimi K2.5, on Moonshot
model: kimi
model_args:
  model: kimi-k2.5
generation_kwargs:
  max_gen_toks: 32768  # Room to think.
