include: vet_cup_no_video.yaml
task: vet_cup_last_frame
doc_to_video: video
video: {control: last_frame}
