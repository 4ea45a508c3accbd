"""From requests to a left-padded batch of tensors, through the model's own chat template."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import PIL.Image
from transformers.video_utils import VideoMetadata

from harness.api.messages import Image, Part, Request, Text, Video

# Processors compute a frame's time as its index over the frame rate. Counting in ticks of a fine clock makes that the
# true time, even where the rate varies.
_TICKS_PER_SECOND = 1_000_000


def encode(processor: Any, requests: Sequence[Request], processor_kwargs: Mapping[str, Any]) -> Any:
    takes_video = getattr(processor, "video_processor", None) is not None
    conversations = [
        [
            {"role": message.role, "content": [item for part in message.parts for item in _content(part, takes_video)]}
            for message in request.messages
        ]
        for request in requests
    ]
    options = {**processor_kwargs, "padding": True, "padding_side": "left"}
    parts = [part for request in requests for message in request.messages for part in message.parts]
    if takes_video and (metadata := [_metadata(part) for part in parts if isinstance(part, Video)]):
        options |= {"video_metadata": metadata, "do_sample_frames": False}
    return processor.apply_chat_template(
        conversations,
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        sanitize_control_tokens=True,  # An "<image>" in a question or an earlier reply stays text.
        processor_kwargs=options,
    )


def _content(part: Part, takes_video: bool) -> Iterator[dict[str, Any]]:
    if isinstance(part, Text):
        yield {"type": "text", "text": part.text}
    elif isinstance(part, Image):
        yield {"type": "image", "image": part.load()}
    elif takes_video:
        yield {"type": "video", "video": part.load()}
    else:
        for time, frame in zip(part.times, part.load(), strict=True):
            yield {"type": "text", "text": f"Frame at {time:.2f} s:"}
            yield {"type": "image", "image": PIL.Image.fromarray(frame)}


def _metadata(video: Video) -> Any:
    return VideoMetadata(
        fps=float(_TICKS_PER_SECOND),
        frames_indices=[round(time * _TICKS_PER_SECOND) for time in video.times],
        total_num_frames=math.ceil(video.duration * _TICKS_PER_SECOND),
        duration=video.duration,
    )
