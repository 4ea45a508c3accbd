include: vet_cup_no_video.yaml
task: vet_cup_first_frame
doc_to_video: video
video: {control: first_frame}
