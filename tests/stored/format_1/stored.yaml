task: stored
dataset_path: csv
dataset_kwargs: {data_files: {test: stored.csv}}
test_split: test
doc_to_video: video
doc_to_image: image
video: {fps: 4}
doc_to_text: "{{ question }}\n{{ options | lettered }}"
doc_to_choice: options
doc_to_target: answer
generation_kwargs: {max_gen_toks: 8}
filter_list: [{name: choice, filter: [{function: choice}, {function: take_first}]}]
