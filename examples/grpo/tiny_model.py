"""A LLaVA with random weights, small enough to train on one CPU core. Usage: python tiny_model.py FOLDER"""

import sys

import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = "<unknown> Which bar is the tallest ? From left , they are A B C D ."
TEMPLATE = (
    "{% for message in messages %}{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end>{% endfor %}"
)
SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}

backend = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS.split())}, "<unknown>"))
backend.pre_tokenizer = pre_tokenizers.Whitespace()
tokenizer = transformers.PreTrainedTokenizerFast(
    tokenizer_object=backend, eos_token="<end>", pad_token="<pad>", extra_special_tokens={"image_token": "<image>"}
)
processor = transformers.LlavaProcessor(
    transformers.CLIPImageProcessor(size=32, crop_size=32),
    tokenizer,
    patch_size=32,
    num_additional_image_tokens=1,
    vision_feature_select_strategy="default",
    chat_template=TEMPLATE,
)
config = transformers.LlavaConfig(
    text_config=transformers.LlamaConfig(
        **SIZES, num_hidden_layers=2, vocab_size=len(tokenizer), initializer_range=0.1
    ),
    vision_config=transformers.CLIPVisionConfig(**SIZES, num_hidden_layers=1, image_size=32, patch_size=32),
    image_token_index=tokenizer.image_token_id,
    vision_feature_layer=-1,
)
transformers.set_seed(0)
model = transformers.LlavaForConditionalGeneration(config)
model.generation_config.eos_token_id = tokenizer.eos_token_id
model.generation_config.suppress_tokens = [tokenizer.image_token_id]  # In a reply, it would lack its picture.
model.save_pretrained(sys.argv[1])
processor.save_pretrained(sys.argv[1])
