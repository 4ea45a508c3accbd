# Videos inside a zip: write it as a folder. Each is unpacked into the cache when it is first needed.
include: options_in_one_column.yaml
task: example_videos_in_zip
doc_filter: "{{ clip != 'lamp' }}"  # The zip holds the other two.
doc_to_video: "media/clips.zip/{{ clip }}.mp4"
