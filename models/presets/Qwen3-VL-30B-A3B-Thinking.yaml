description: Qwen3-VL 30B-A3B Thinking
model: hf
model_args:
  pretrained: Qwen/Qwen3-VL-30B-A3B-Thinking
generation_kwargs:
  max_gen_toks: 32768  # Room to think.
  do_sample: true  # Its makers warn that greedy thinking can loop.
