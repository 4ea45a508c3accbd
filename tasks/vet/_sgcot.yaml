# The prompt that SGCoT models are trained on.
prompts:
  sgcot:
    doc_to_text: |-
      {% if task == "cup" -%}
      Track the cup that contains the ball and answer which cup contains the ball at the end of the video.
      {%- else -%}
      Track the Queen of Hearts and answer where is the Queen of Hearts at the end of the video.
      {%- endif %}
    generation_kwargs:
      max_gen_toks: 1024
      # Training teaches no end token, so the reply ends with its answer sentence.
      stop_after: 'Answer:\s*\S[^.\n]*[.\n]'
