include: vet_cup_mini.yaml
task: vet_cup_mini_swaps
about: vet_cup_mini, by number of swaps
axis_labels: {swaps: Number of swaps}
matrix:
  swaps:
    # These two have no series to spare for a test, and one swap makes only 18 videos.
    1: {doc_source.swaps: 1, doc_source.count: 18, doc_source.split: train}
    2: {doc_source.swaps: 2, doc_source.count: 54, doc_source.split: train}
    3: {doc_source.swaps: 3, doc_source.count: 54}
    4: {doc_source.swaps: 4, doc_source.count: 54}
    5: {}
    6: {doc_source.swaps: 6, doc_source.count: 54}
    7: {doc_source.swaps: 7, doc_source.count: 54}
    8: {doc_source.swaps: 8, doc_source.count: 54}
