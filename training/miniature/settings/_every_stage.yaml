# Short shuffles are mixed in, since a frame is easier to find among few.
task_overrides: {doc_source.swaps: [1, 2, 3, 4, 5]}
held_out: 60
load_in_4bit: false
gradient_checkpointing: false
save_steps: 250
