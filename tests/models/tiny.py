"""Tiny random checkpoints of real transformers classes: one family that takes video, and one that takes only images."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

TEXT_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT_SIZES |= {"num_key_value_heads": 2, "head_dim": 16, "max_position_embeddings": 4096, "initializer_range": 0.5}


def byte_tokenizer(**special):
    vocabulary = {symbol: index for index, symbol in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    backend = Tokenizer(models.BPE(vocabulary, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|end|>", pad_token="<|pad|>", extra_special_tokens=special
    )


def chat_template(image, video=""):
    return (
        "{% for message in messages %}{{ message.role }}: {% for item in message.content %}"
        f"{{% if item.type == 'image' %}}{image}{{% elif item.type == 'video' %}}{video}"
        "{% else %}{{ item.text }}{% endif %}{% endfor %}<|end|>{% endfor %}assistant:"
    )


def save(folder, model_class, config, processor):
    torch.manual_seed(0)
    model = model_class(config)
    model.generation_config.eos_token_id = processor.tokenizer.eos_token_id
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def save_qwen3_vl(folder):
    special = {"image": "<|image_pad|>", "video": "<|video_pad|>"}
    special |= {"vision_start": "<|vision_start|>", "vision_end": "<|vision_end|>"}
    tokenizer = byte_tokenizer(**{f"{name}_token": token for name, token in special.items()})
    processor = transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(patch_size=16),
        video_processor=transformers.Qwen3VLVideoProcessor(size={"shortest_edge": 1024, "longest_edge": 2**22}),
        tokenizer=tokenizer,
        chat_template=chat_template(*(f"<|vision_start|>{special[kind]}<|vision_end|>" for kind in ("image", "video"))),
    )
    rope = {"rope_type": "default", "rope_theta": 10_000.0, "mrope_section": [4, 2, 2]}
    config = transformers.Qwen3VLConfig(
        text_config={**TEXT_SIZES, "vocab_size": len(tokenizer), "rope_parameters": rope},
        vision_config={"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32}
        | {"deepstack_visual_indexes": [0], "initializer_range": 0.5},
        **{f"{name}_token_id": tokenizer.convert_tokens_to_ids(token) for name, token in special.items()},
    )
    return save(folder, transformers.Qwen3VLForConditionalGeneration, config, processor)


def save_llava(folder):
    tokenizer = byte_tokenizer(image_token="<image>")
    processor = transformers.LlavaProcessor(
        image_processor=transformers.CLIPImageProcessor(size=32, crop_size=32),
        tokenizer=tokenizer,
        patch_size=16,
        num_additional_image_tokens=1,
        vision_feature_select_strategy="default",
        chat_template=chat_template("<image>"),
    )
    vision = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlavaConfig(
        text_config=transformers.LlamaConfig(**TEXT_SIZES, vocab_size=len(tokenizer)),
        vision_config=transformers.CLIPVisionConfig(**vision, image_size=32, patch_size=16),
        image_token_index=tokenizer.image_token_id,
    )
    return save(folder, transformers.LlavaForConditionalGeneration, config, processor)
