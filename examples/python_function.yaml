# The way out, for what YAML can't say. Only selecting this task imports python_function.py.
task: example_python_function
dataset_path: json
dataset_kwargs: {data_files: {test: data/shapes.jsonl}}
test_split: test
doc_to_image: image
doc_to_text: Name the colour and the kind of the shapes, in two words.
doc_to_target: "{{ shapes.colour }} {{ shapes.kind }}s"
process_results: !function python_function.word_overlap
generation_kwargs: {max_gen_toks: 256, until: []}
metric_list: [{metric: overlap}]
metadata: {version: 1}
