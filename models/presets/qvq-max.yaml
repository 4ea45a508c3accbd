description: QVQ-Max
model: qwen
model_args:
  model: qvq-max-2025-03-25
generation_kwargs:
  max_gen_toks: 8192  # Its largest answer. Thinking isn't counted.
  do_sample: true  # Its makers warn that greedy thinking can loop.
