"""A small Molmo2 with random weights, built from transformers' own classes and the sizes in model.yaml."""

import re
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
import transformers
import yaml
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from harness.config.node import ConfigNode
from harness.config.schema import check_schema
from harness.config.yaml_file import load_yaml

_MARKERS = (
    *("<im_start>", "<im_end>", "<im_patch>", "<im_col>", "<low_res_im_start>", "<im_low>"),
    *("<|image|>", "<|video|>"),
)
"""Molmo2's special tokens. They come last in the vocabulary, since it reads them but can't write them."""

# Molmo2's processor writes frames as `0.0 <frame_start><im_patch><frame_end> 0.5 <frame_start>...`. They are read as
# `0.0 1<im_patch>;0.5 1...`, so that a frame has two tokens, and its time is the same token as that of its point.
_FRAME_MARKS = {"<frame_end> ": ";", " <frame_start>": " 1", "<frame_end>": ""}
_FRAME_TIMES = [f";{quarters / 4:.1f} 1" for quarters in range(4 * 40)]
_TIME = r";?(\d+\.\d) \d"  # With the number of the object.
_PIECES = (
    _TIME,
    r" \d{3}",  # A coordinate.
    r'">[^<]*</tracks>',  # As one token, the label leaves the answer close to the last point.
    r'<tracks coords="',
    r"[A-Z][a-z]+(?: [a-z]+){3,}",  # The questions never change, and a token for each word would only cost time.
    r" ?[A-Za-z]+:?",
)

_TIME_PERIODS = (64.0, 24.0, 10.0, 4.5)  # In seconds.
_SHARPNESS = _LOCAL_BIAS = 1.5

_MARKER_IDS = {
    "image_start_token_id": "<im_start>",
    "image_end_token_id": "<im_end>",
    "image_patch_id": "<im_patch>",
    "low_res_image_start_token_id": "<low_res_im_start>",
}


def read_sizes(path: Path) -> ConfigNode:
    """Read and check a model.yaml."""
    check_schema(sizes := load_yaml(path), "miniature_model")
    return sizes


def save_blank_model(folder: Path, sizes: ConfigNode, corpus: Iterable[str], seed: int) -> int:
    """Save an untrained model and its processor, and give its number of parameters. `corpus` sets the vocabulary."""
    settings = deepcopy(sizes.data)  # transformers changes what it is given.
    tokenizer = new_tokenizer(corpus)
    vocabulary = {"vocab_size": len(tokenizer) - len(_MARKERS), "additional_vocab_size": len(_MARKERS)}
    config = transformers.Molmo2Config(
        **settings["config"] | {"text_config": settings["config"]["text_config"] | vocabulary},
        **{key: tokenizer.convert_tokens_to_ids(marker) for key, marker in _MARKER_IDS.items()},
    )
    height, width = config.vision_config.image_size
    pictures = {"size": {"height": height, "width": width}, "patch_size": config.vision_config.patch_size}
    processor = transformers.Molmo2Processor(
        image_processor=transformers.Molmo2ImageProcessor(**pictures, **settings["image_processor"]),
        video_processor=transformers.Molmo2VideoProcessor(**pictures, **settings["video_processor"]),
        tokenizer=tokenizer,
        chat_template=settings["chat_template"],
    )
    torch.manual_seed(seed)
    model = transformers.Molmo2ForConditionalGeneration(config)
    _initialise_for_lookup_by_time(model.model.language_model, tokenizer)
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    (folder / "model.yaml").write_text(yaml.safe_dump(sizes.data, sort_keys=False), "utf-8")
    return int(model.num_parameters())


@torch.no_grad()
def _initialise_for_lookup_by_time(language_model: Any, tokenizer: Any) -> None:
    """Make it easy to learn to find a point's frame by its time. Nothing here depends on the game.

    From plain random weights, the model finds the frame by its place in the prompt, which fails in a longer video.
    """
    rates = 2 * torch.pi / torch.tensor(_TIME_PERIODS)
    for token, row in enumerate(language_model.embed_tokens.weight):
        if time := re.fullmatch(_TIME, tokenizer.decode(token)):  # Near times get similar embeddings.
            angles = float(time[1]) * rates
            row.zero_()[: 2 * len(rates) + 1] = torch.cat([angles.sin(), angles.cos(), torch.ones(1)])
    first, *later = attentions = [layer.self_attn for layer in language_model.layers]
    for attention in attentions:
        attention.q_norm.weight.fill_(_SHARPNESS)
        attention.k_norm.weight.fill_(_SHARPNESS)
    if first.config.attention_bias:  # Under RoPE, a constant query and key attend to the nearest tokens.
        first.q_proj.bias.fill_(_LOCAL_BIAS)
        first.k_proj.bias.fill_(_LOCAL_BIAS)
    for attention in later:  # Equal queries and keys attend to similar tokens.
        heads = attention.k_proj.weight.unflatten(0, (-1, attention.head_dim))
        attention.q_proj.weight.copy_(heads.repeat_interleave(attention.num_key_value_groups, 0).flatten(0, 1))


def new_tokenizer(corpus: Iterable[str]) -> Any:
    """A tokenizer with one token for each time, coordinate and phrase of `corpus`. Other text is spelt in bytes."""
    splitter = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex("|".join(_PIECES)), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    pieces = {piece for text in {*corpus, *_FRAME_TIMES} for piece, _ in splitter.pre_tokenize_str(text)}
    vocabulary = {piece: number for number, piece in enumerate(sorted({*pre_tokenizers.ByteLevel.alphabet(), *pieces}))}
    backend = Tokenizer(models.BPE(vocabulary, merges=[], ignore_merges=True))
    backend.normalizer = normalizers.Sequence([normalizers.Replace(*change) for change in _FRAME_MARKS.items()])
    backend.pre_tokenizer, backend.decoder = splitter, decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|end|>", pad_token="<|pad|>")
    tokenizer.add_tokens(list(_MARKERS), special_tokens=True)
    return tokenizer
