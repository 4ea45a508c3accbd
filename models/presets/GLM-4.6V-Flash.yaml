description: GLM-4.6V-Flash
model: hf
model_args:
  pretrained: zai-org/GLM-4.6V-Flash
generation_kwargs:
  max_gen_toks: 16384  # Room to think.
  do_sample: true  # Greedy thinking can loop.
