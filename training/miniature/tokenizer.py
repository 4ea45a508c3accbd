"""A tokenizer with one token for each word, time and coordinate of a corpus. Anything else is spelt in bytes."""

from collections.abc import Iterable
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

MARKERS = (
    *("<im_start>", "<im_end>", "<im_patch>", "<im_col>", "<low_res_im_start>", "<im_low>"),
    *("<frame_start>", "<frame_end>", "<|image|>", "<|video|>"),
)
"""Molmo2's. They come last, since it reads them but can't write them."""

# Molmo2's processor writes one before each frame. These cover videos of up to 20 seconds.
_FRAME_TIMES = ("0.0 ", *(f" {tenths / 10} " for tenths in range(1, 200)))
_PIECES = (
    r'[";]\d+\.\d \d',  # A point's time and object.
    r" ?\d+\.\d ",  # A frame's time.
    r" \d{3}",  # A coordinate.
    r'">[^<]*</tracks>',  # As one token, the label leaves the answer close to the last point.
    r" ?[A-Za-z]+:?",
)


def new_tokenizer(corpus: Iterable[str]) -> Any:
    splitter = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex("|".join(_PIECES)), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    pieces = {piece for text in {*corpus, *_FRAME_TIMES} for piece, _ in splitter.pre_tokenize_str(text)}
    vocabulary = {piece: number for number, piece in enumerate(sorted({*pre_tokenizers.ByteLevel.alphabet(), *pieces}))}
    backend = Tokenizer(models.BPE(vocabulary, merges=[], ignore_merges=True))
    backend.pre_tokenizer, backend.decoder = splitter, decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|end|>", pad_token="<|pad|>")
    tokenizer.add_tokens(list(MARKERS), special_tokens=True)
    return tokenizer
