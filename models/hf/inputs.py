"""From conversations to a left-padded batch of tensors, through the model's own chat template."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import PIL.Image
from transformers.video_utils import VideoMetadata

from harness.models.hf.conversation import Clip, Content, Conversation
from harness.models.hf.families import Family

# Processors compute a frame's time as its index over the frame rate. Counting in ticks of a fine clock makes that the
# true time, even where the rate varies.
_TICKS_PER_SECOND = 1_000_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoder:
    processor: Any
    processor_kwargs: Mapping[str, Any]
    family: Family

    def encode(self, conversations: Sequence[Conversation]) -> Any:
        if not self.family.system_role:
            conversations = [conversation.without_system_role() for conversation in conversations]
        chats = [
            [
                {"role": role, "content": [entry for item in content for entry in self._entries(item)]}
                for role, content in conversation.turns
            ]
            for conversation in conversations
        ]
        return self._process(chats, [clip for conversation in conversations for clip in conversation.clips])

    def _entries(self, item: Content) -> Iterator[dict[str, Any]]:
        if isinstance(item, str):
            yield {"type": "text", "text": item}
        elif not isinstance(item, Clip):
            yield {"type": "image", "image": item}
        elif self._takes_video:
            yield self._video_entry(item)
            if not self._format_has_times:
                times = ", ".join(f"{time:.2f}" for time in item.times)
                yield {"type": "text", "text": f"The video's frames are at these times, in seconds: {times}.\n"}
        else:
            for time, frame in zip(item.times, item.frames, strict=True):
                yield {"type": "text", "text": f"Frame at {time:.2f} s:"}
                yield {"type": "image", "image": PIL.Image.fromarray(frame)}

    def _video_entry(self, clip: Clip) -> dict[str, Any]:
        return {"type": "video", "video": self._long_enough(clip).frames}

    def _process(self, chats: Sequence[object], clips: Sequence[Clip]) -> Any:
        options = {**self.family.processor_kwargs, **self.processor_kwargs, "padding": True, "padding_side": "left"}
        if clips and self._takes_video:
            metadata = [_metadata(self._long_enough(clip)) for clip in clips]
            options |= {"video_metadata": metadata, "do_sample_frames": False}
        return self.processor.apply_chat_template(
            chats,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            sanitize_control_tokens=True,  # An "<image>" in a question or an earlier reply stays text.
            processor_kwargs=options,
        )

    def _long_enough(self, clip: Clip) -> Clip:
        """Families that merge frames in pairs repeat an odd last frame themselves, but refuse a lone one."""
        if len(clip.times) > 1:
            return clip
        group = getattr(self.processor.video_processor, "temporal_patch_size", None) or 1
        return replace(clip, frames=clip.frames.repeat(group, axis=0), times=clip.times * group)

    @property
    def _takes_video(self) -> bool:
        return getattr(self.processor, "video_processor", None) is not None

    @cached_property
    def _format_has_times(self) -> bool:
        """Whether a short and a long clip give different inputs. Trying it covers families that nobody has listed."""

        def inputs_for(*times: float) -> Any:
            clip = Clip(frames=np.zeros((len(times), 64, 64, 3), np.uint8), times=times, duration=60, fps=1)
            content = [self._video_entry(clip), {"type": "text", "text": "What happens?"}]
            return self._process([[{"role": "user", "content": content}]], [clip])

        fast, slow = inputs_for(0, 1, 2, 3), inputs_for(0, 10, 20, 30)
        if any(not np.array_equal(fast[key], slow[key]) for key in fast):
            return True
        logger.warning("This model's video format has no times, so a sentence after each video lists them.")
        return False


def _metadata(clip: Clip) -> Any:
    # Families that are told only a rate divide the number of frames by this length, so each frame counts one step.
    count, span = len(clip.times), clip.times[-1] - clip.times[0]
    length = count * span / (count - 1) if span else clip.duration
    return VideoMetadata(
        fps=float(_TICKS_PER_SECOND),
        frames_indices=[round(time * _TICKS_PER_SECOND) for time in clip.times],
        total_num_frames=max(round(length * _TICKS_PER_SECOND), 1),
        duration=clip.duration,
    )
