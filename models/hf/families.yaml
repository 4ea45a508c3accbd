# Where a family differs from what the wrapper assumes, by the `model_type` of its config.json.
# The fields are those of `Family` in families.py.
molmo2:
  system_role: false  # Its chat template raises an error for one.
  # Its video processor class has no default for these, and would pass on raw bytes if a checkpoint left them out.
  processor_kwargs: {do_rescale: true, do_normalize: true}
  fused_layout:
    old_layers: model.transformer.blocks
    new_layers: model.language_model.layers
    modules:
      self_attn.att_proj: [self_attn.q_proj, self_attn.k_proj, self_attn.v_proj]
      self_attn.attn_out: [self_attn.o_proj]
      mlp.ff_proj: [mlp.up_proj, mlp.gate_proj]
      mlp.ff_out: [mlp.down_proj]

perception_lm:
  system_role: false  # Its chat template would print the message's parts as a Python list.
