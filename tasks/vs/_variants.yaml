generation_kwargs:
  max_gen_toks: 1024
prompts:
  text:
    environment: {observation: text}
  cot:
    environment: {chain_of_thought: true}
    generation_kwargs: {max_gen_toks: 8192}
  text_cot:
    environment: {observation: text, chain_of_thought: true}
    generation_kwargs: {max_gen_toks: 8192}
