# Liu and Lee's SGCoT: a model that can already track learns, from text alone, to end its track with the answer.
# Other recipes state only where they differ from this one.
base_model: allenai/Molmo2-8B
revision: e28fa28597e5ec5e0cca2201dd8ab33d48bc4a1b
output_dir: Molmo2-SGCoT
merge: false

samples: {vet_cup: 200, vet_card: 100}
task_overrides: {}
prompt: sgcot
video: null
text_share: null
max_clock_start: null
reply: "{{ track }} Answer: {{ option | lower }}."
jitter: 5
round_to: null
track_points: null
arcs: []
allow_evaluation_arcs: false
data: null
demonstrations: []
held_out: 90

loss_after: </tracks>
end_token: false
kl_weight: null

load_in_4bit: true
dtype: auto
processor_kwargs: {}
# What transformers splits the paper's att_proj, attn_out, ff_proj and ff_out into.
lora_targets: [q_proj, k_proj, v_proj, o_proj, up_proj, gate_proj, down_proj]
lora_rank: 16
lora_alpha: 16
lora_dropout: 0

epochs: 1
max_steps: null
batch_size: 4
micro_batch_size: null
optimizer: null
learning_rate: 1e-4
vision_learning_rate: null
token_learning_rate: null
schedule: cosine
warmup: 0.03
weight_decay: 0.01
max_grad_norm: 1
seed: 42
gradient_checkpointing: true
save_steps: 10
