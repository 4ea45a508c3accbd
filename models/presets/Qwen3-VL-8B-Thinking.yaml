description: Qwen3-VL 8B Thinking
model: hf
model_args:
  pretrained: Qwen/Qwen3-VL-8B-Thinking
generation_kwargs:
  max_gen_toks: 32768  # Room to think.
  do_sample: true  # Its makers warn that greedy thinking can loop.
