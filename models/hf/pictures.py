"""Splitting a processor's output into the pictures that a vision encoder sees independently of each other.

Each layout removes what it uses from `inputs`, and yields a modality and a picture, in the order of the prompt.
"""

from collections.abc import Callable, Iterator

import torch

Picture = dict[str, torch.Tensor]
"""Arguments of `get_image_features` for one tile, frame or image. Those of several join along the first axis."""
Pictures = Iterator[tuple[str, Picture]]
_Inputs = dict[str, torch.Tensor]

_PIXELS = {"image": "pixel_values", "video": "pixel_values_videos"}


def _tiles(inputs: _Inputs) -> Pictures:
    """Tiles and frames of one size, along one or two leading axes."""
    for modality, name in _PIXELS.items():
        if (pixels := inputs.pop(name, None)) is not None:
            for tile in _items(pixels, axes=3):
                yield modality, {"pixel_values": tile}


def _padded_tiles(inputs: _Inputs) -> Pictures:
    """SmolVLM takes a tile of zeros for padding, and its encoder skips it."""
    masks = inputs.pop("pixel_attention_mask", None)
    for place, (modality, picture) in enumerate(_tiles(inputs)):
        if masks is not None:
            picture["pixel_attention_mask"] = masks.flatten(0, 1)[None, None, place].bool()
        if picture["pixel_values"].any():
            yield modality, picture


def _grids(inputs: _Inputs) -> Pictures:
    """A flat list of patches. Attention stays within a step of time. The grids stay, since positions come from them."""
    for modality, name in _PIXELS.items():
        if (pixels := inputs.pop(name, None)) is not None:
            grids = inputs[f"{modality}_grid_thw"].tolist()
            steps = [(1, rows, columns) for count, rows, columns in grids for _ in range(count)]
            for step, patches in zip(steps, pixels.split([rows * columns for _, rows, columns in steps]), strict=True):
                yield modality, {"pixel_values": patches, "image_grid_thw": torch.tensor([step])}


def _pooled_crops(inputs: _Inputs) -> Pictures:
    """Molmo2 pools patches across the crops of an image, by their numbers within it. A frame is one crop."""

    def picture(crops: torch.Tensor, pooling: torch.Tensor, grid: list[int]) -> Picture:
        counts = {"image_grids": torch.tensor([grid]), "image_num_crops": torch.tensor([len(crops)])}
        return {"pixel_values": crops, "image_token_pooling": pooling, **counts}

    if (pixels := inputs.pop("pixel_values", None)) is not None:
        grids = inputs.pop("image_grids").tolist()
        images = pixels.split(inputs.pop("image_num_crops").tolist())
        poolings = inputs.pop("image_token_pooling").split([a * b + c * d for a, b, c, d in grids])
        for crops, pooling, grid in zip(images, poolings, grids, strict=True):
            yield "image", picture(crops, pooling, grid)
    if (pixels := inputs.pop("pixel_values_videos", None)) is not None:
        grids = inputs.pop("video_grids").tolist()
        frames = [(place, rows, columns) for count, rows, columns in grids for place in range(count)]
        poolings = inputs.pop("video_token_pooling").split([rows * columns for _, rows, columns in frames])
        for crop, pooling, (place, rows, columns) in zip(pixels.split(1), poolings, frames, strict=True):
            within_frame = torch.where(pooling < 0, pooling, pooling - place * crop.shape[1])
            yield "video", picture(crop, within_frame, [rows, columns, 0, 0])


def _items(stack: torch.Tensor, axes: int) -> list[torch.Tensor]:
    """The items in the last `axes` axes, each with as many axes as the stack."""
    shape = (1,) * (stack.ndim - axes) + stack.shape[-axes:]
    return [item.reshape(shape) for item in stack.flatten(0, -axes - 1)]


LAYOUTS: dict[str, Callable[[_Inputs], Pictures]] = {
    "tiles": _tiles,
    "padded_tiles": _padded_tiles,
    "grids": _grids,
    "pooled_crops": _pooled_crops,
}
"""By the name that families.yaml gives as `caching.pictures`."""
