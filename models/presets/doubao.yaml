description: ByteDance's Volcengine Ark, in Beijing. Give model=
model: openai
model_args:
  base_url: https://ark.cn-beijing.volces.com/api/v3
  api_key_env: {ARK_API_KEY: [volces.com, bytepluses.com]}
  stream: true
  video_mode: native
  fps_field: video_url.fps
  fps_range: [0.2, 5]
  frame_range: [16, 640]
  max_video_mb: 50
  max_request_mb: 64
