# The study that `make demo` runs. A CPU needs seconds to encode each new frame, so the shell game is a small one.
tasks: [vet_objects_2]  # Two cups.
set:
  doc_source.swaps: [1, 2]
  doc_source.speed: 0.5
video_args: {fps: 1.5}  # Just enough frames to follow a swap at that speed.
limit: 8
models:
  - model: hf
    label: SmolVLM2-256M
    model_args: {pretrained: HuggingFaceTB/SmolVLM2-256M-Video-Instruct}
    gen_kwargs: {max_gen_toks: 64}
  - random
  - tracker
  - oracle
