# A generated task that is easy enough for a tiny model, and can't be answered without the picture.
task: example_tallest_bar
doc_source: {type: !function tallest_bar.Bars, count: 400, seed: 0}
doc_to_image: image
doc_to_text: Which bar is the tallest? From the left, they are A B C D.
doc_to_choice: [first, second, third, fourth]
doc_to_target: tallest
generation_kwargs: {max_gen_toks: 4}
filter_list: [{name: choice, filter: [{function: choice}, {function: take_first}]}]
metric_list: [{metric: exact_match}]
metadata: {version: 1}
