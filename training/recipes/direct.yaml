# The paper's control: from the video straight to the answer. There, its loss stayed at the level of chance.
# The model, the number of videos and the epochs are the paper's. Its other settings are not known.
base_model: Qwen/Qwen2.5-VL-3B-Instruct
output_dir: Qwen2.5-VL-direct

samples: {vet_cup: 500}
prompt: default
video: {fps: 8}
reply: '$\boxed{ {{- letter -}} }$'
held_out: 30

loss_after: null
end_token: true

epochs: 60
