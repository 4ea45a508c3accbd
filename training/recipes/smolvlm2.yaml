# `sgcot` for a small model that has never read a track. It learns from the ends of tracks, and is checked on whole ones.
base_model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
output_dir: SmolVLM2-SGCoT

samples: {vet_cup: 400, vet_card: 200}
track_points: [2, 2, 2, 2, 2, 3, 3, 4, 6, 10]
learning_rate: 1e-3

# The model is small enough without these, and they cost time.
load_in_4bit: false
gradient_checkpointing: false
