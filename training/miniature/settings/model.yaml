# Arguments of transformers' Molmo2 classes.
config:
  initializer_range: 0.2  # Of the output layer. `sgcot` must tell the answers apart by their untrained rows.
  text_config:
    hidden_size: 64
    intermediate_size: 128
    num_hidden_layers: 3
    num_attention_heads: 4
    num_key_value_heads: 4
    head_dim: 16
    attention_bias: true
    max_position_embeddings: 2048
    # Only the first layer is told positions. The huge factor turns RoPE off in the others.
    rope_parameters: {rope_type: linear, rope_theta: 100.0, factor: 1.0e+9}
    rope_scaling_layers: [1, 2]
    initializer_range: 0.05
  vision_config:
    image_size: [16, 16]
    patch_size: 16
    hidden_size: 64
    intermediate_size: 128
    num_hidden_layers: 1
    num_attention_heads: 1
    num_key_value_heads: 1
    head_dim: 64
  adapter_config:
    vision_feature_layer: [0]
    hidden_size: 64
    intermediate_size: 128
    text_hidden_size: 64
    num_attention_heads: 1
    num_key_value_heads: 1
    head_dim: 64
    initializer_range: 0.08
image_processor: {pooling_size: [1, 1], max_crops: 1, overlap_margins: [0, 0]}
video_processor:
  pooling_size: [1, 1]
  do_rescale: true
  do_normalize: true
  image_mean: [0.5, 0.5, 0.5]
  image_std: [0.5, 0.5, 0.5]
chat_template: |-
  {% for message in messages %}{% for item in message.content %}
  {{- item.text if item.type == "text" else "<|" ~ item.type ~ "|>" -}}
  {% endfor %}<|end|>{% endfor %}
