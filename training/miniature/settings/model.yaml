# Arguments of transformers' Molmo2 classes.
config:
  initializer_range: 0.1  # Of the output layer. `sgcot` must tell the answers apart by their untrained rows.
  text_config:
    hidden_size: 128
    intermediate_size: 384
    num_hidden_layers: 4
    num_attention_heads: 4
    num_key_value_heads: 4
    head_dim: 32
    max_position_embeddings: 2048
    rope_parameters: {rope_type: default, rope_theta: 10000.0}
    initializer_range: 0.05
  vision_config:
    image_size: [48, 48]
    patch_size: 48
    hidden_size: 128
    intermediate_size: 256
    num_hidden_layers: 1
    num_attention_heads: 4
    num_key_value_heads: 4
    head_dim: 32
  adapter_config:
    vision_feature_layer: [0]
    hidden_size: 128
    intermediate_size: 256
    text_hidden_size: 128
    num_attention_heads: 4
    num_key_value_heads: 4
    head_dim: 32
    initializer_range: 0.08
image_processor: {pooling_size: [1, 1], max_crops: 1, overlap_margins: [0, 0]}
video_processor:
  pooling_size: [1, 1]
  do_rescale: true
  do_normalize: true
  image_mean: [0.57, 0.45, 0.32]  # The table's colour, so that the cups stand out.
  image_std: [0.5, 0.5, 0.5]
chat_template: |-
  {% for message in messages %}{% for item in message.content %}
  {{- item.text if item.type == "text" else "<|" ~ item.type ~ "|>" -}}
  {% endfor %}<|end|>{% endfor %}
