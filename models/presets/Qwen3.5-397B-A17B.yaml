description: Qwen3.5-397B-A17B, on DashScope
model: qwen
model_args:
  model: qwen3.5-397b-a17b
  extra_body: {enable_thinking: true}
generation_kwargs:
  max_gen_toks: 32768  # Room to think.
  do_sample: true  # Its makers warn that greedy thinking can loop.
