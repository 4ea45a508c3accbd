# The games of vet_cup, played faster. Every speed is sampled at the rate that the fastest needs.
include: vet_cup.yaml
task: vet_speed
video: {fps: 15}
matrix:
  doc_source.speed: [1, 2, 3, 4]
