"""A small Molmo2 with random weights: transformers' own classes, and the sizes in model.yaml."""

from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path

import torch
import transformers
import yaml

from harness.spec.located import Located
from harness.spec.schema import check_schema
from harness.spec.yaml_file import load_yaml
from harness.training.miniature.tokenizer import MARKERS, new_tokenizer

_MARKER_IDS = {
    "image_start_token_id": "<im_start>",
    "image_end_token_id": "<im_end>",
    "image_patch_id": "<im_patch>",
    "low_res_image_start_token_id": "<low_res_im_start>",
    "frame_start_token_id": "<frame_start>",
    "frame_end_token_id": "<frame_end>",
}


def read_sizes(path: Path) -> Located:
    check_schema(sizes := load_yaml(path), "miniature_model")
    return sizes


def save_blank_model(folder: Path, sizes: Located, corpus: Iterable[str], seed: int) -> int:
    """Gives the number of parameters. `corpus` decides the vocabulary and nothing else."""
    settings = deepcopy(sizes.data)  # transformers changes what it is given.
    tokenizer = new_tokenizer(corpus)
    vocabulary = {"vocab_size": len(tokenizer) - len(MARKERS), "additional_vocab_size": len(MARKERS)}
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
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    (folder / "model.yaml").write_text(yaml.safe_dump(sizes.data, sort_keys=False), "utf-8")
    return int(model.num_parameters())
