# Short shuffles are mixed in, since a frame is easier to find among few.
task_overrides:
  doc_source.swaps: [1, 2, 3, 4, 5]
  doc_source.speed: [0.5, 1, 2]
  doc_source.scene: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
    24, 25, 26, 27, 28, 29, 30, 31]
held_out: 60
load_in_4bit: false
gradient_checkpointing: false
batch_size: 8
micro_batch_size: 8
schedule: linear
save_steps: 1000
