description: Baidu's Qianfan. Give model=
model: openai
model_args:
  base_url: https://qianfan.baidubce.com/v2
  api_key_env: {QIANFAN_API_KEY: [baidubce.com], AI_STUDIO_API_KEY: [aistudio.baidu.com]}
  stream: true
  max_image_mb: 10
