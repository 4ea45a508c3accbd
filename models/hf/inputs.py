"""From a request to the tensors that a model reads: decoding media, the chat template, and fitting the context."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Required, Self, TypedDict

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from transformers.video_utils import VideoMetadata

from harness.api.messages import Delivery, Image, Part, Request, Text
from harness.media.sampling import Sampling
from harness.models.api.prompt import FRAME_LABEL
from harness.models.hf.settings import Family
from harness.utils.errors import SampleError

# Processors compute a frame's time as its index over the frame rate. Counting in ticks of a fine clock makes that the
# true time, even where the rate varies.
_TICKS_PER_SECOND = 1_000_000

# Token caps are generous: keeping room for a whole one would cost a small model most of its frames.
_MAX_SHARE_KEPT_FOR_REPLY = 1 / 8

logger = logging.getLogger(__name__)


class PromptTooLongError(SampleError):
    """A prompt doesn't fit the model's context, and never will with these settings."""


@dataclass(frozen=True, kw_only=True)
class DecodedVideo:
    """A video's sampled frames as pixels, with the time of each."""

    frames: NDArray[np.uint8]
    times: tuple[float, ...]
    duration: float
    fps: float
    subtitles: str | None = None
    """As in `Video`. Such a video is never thinned, and with "between" its frames go as pictures."""

    def thinned(self, share: float) -> Self:
        """About `share` of the frames, spread evenly from the first to the last."""
        count = max(round(len(self.times) * share), 2)
        if count >= len(self.times):
            return self
        sampling, clock = Sampling(max_frames=count), [time - self.times[0] for time in self.times]
        kept = list(sampling.choose(clock))
        times = tuple(self.times[index] for index in kept)
        return replace(self, frames=self.frames[kept], times=times, fps=sampling.rate(clock))

    def delivery(self) -> Delivery:
        """The record of which frames the model got."""
        return Delivery(mode="frames", fps=self.fps, times=self.times)


Content = str | PIL.Image.Image | DecodedVideo


@dataclass(frozen=True)
class Conversation:
    """A request's messages with their media decoded, so that they can be thinned and encoded more than once."""

    turns: tuple[tuple[str, tuple[Content, ...]], ...]
    """The role and the content of each message."""

    @classmethod
    def of(cls, request: Request) -> Self:
        """Decode a request's media."""
        return cls(tuple((message.role, tuple(map(_decoded, message.parts))) for message in request.messages))

    @property
    def clips(self) -> list[DecodedVideo]:
        return [item for _, content in self.turns for item in content if isinstance(item, DecodedVideo)]

    @property
    def has_media(self) -> bool:
        return not all(isinstance(item, str) for _, content in self.turns for item in content)

    @property
    def plain_text(self) -> str:
        """The texts without a chat template, with a blank line between two messages."""
        return "\n\n".join("".join(item for item in content if isinstance(item, str)) for _, content in self.turns)

    def thinned(self, share: float) -> Self:
        """A copy with about `share` of each video's frames."""

        def thin(item: Content) -> Content:
            return item.thinned(share) if isinstance(item, DecodedVideo) else item

        return type(self)(tuple((role, tuple(map(thin, content))) for role, content in self.turns))

    def without_system_role(self) -> Self:
        """A copy in which the system message is the first paragraph of the next message's text."""
        if len(self.turns) < 2 or self.turns[0][0] != "system":
            return self
        (_, system), (role, content), *later = self.turns
        preface = "".join(item for item in system if isinstance(item, str))
        merged = [*(item for item in system if not isinstance(item, str)), *content]
        place = next((place for place, item in enumerate(merged) if isinstance(item, str)), None)
        if place is None:
            merged.append(preface)
        else:
            merged[place] = f"{preface}\n\n{merged[place]}"
        return type(self)(((role, tuple(merged)), *later))


class _ChatPart(TypedDict, total=False):
    """A part of a message as chat templates take it. Besides `type`, it has the one key that `type` names."""

    type: Required[Literal["text", "image", "video"]]
    text: str
    image: PIL.Image.Image
    video: NDArray[np.uint8]


class _ChatMessage(TypedDict):
    role: str
    content: list[_ChatPart]


@dataclass(frozen=True)
class PromptEncoder:
    """Turns conversations into tensors, through the model's own chat template and processor."""

    processor: Any
    processor_kwargs: Mapping[str, object]
    family: Family

    @property
    def tokenizer(self) -> Any:
        return self.processor.tokenizer

    def encode(self, conversations: Sequence[Conversation]) -> Any:
        """The processor's output for the conversations, as one left-padded batch."""
        chats = list(map(self._chat, conversations))
        return self._process(chats, [clip for conversation in conversations for clip in conversation.clips])

    def chat_text(self, conversation: Conversation) -> str:
        """A conversation without media as the chat template writes it, up to where the reply starts."""
        return str(self.processor.apply_chat_template(self._chat(conversation), add_generation_prompt=True))

    @cached_property
    def reply_start(self) -> tuple[str, str]:
        """A short prompt, which ends as all do, and the white space that the template puts before a reply."""
        question, answer = ("user", ("Which?",)), ("assistant", ("This one.",))
        prompt, answered = (self.chat_text(Conversation(turns)) for turns in ((question,), (question, answer)))
        between = answered.removeprefix(prompt).partition(answer[1][0])[0]
        return prompt, between if between.isspace() else ""

    def _chat(self, conversation: Conversation) -> list[_ChatMessage]:
        turns = (conversation if self.family.system_role else conversation.without_system_role()).turns
        return [
            {"role": role, "content": [part for item in content for part in self._chat_parts(item)]}
            for role, content in turns
        ]

    def _chat_parts(self, item: Content) -> Iterator[_ChatPart]:
        if isinstance(item, str):
            yield {"type": "text", "text": item}
        elif not isinstance(item, DecodedVideo):
            yield {"type": "image", "image": item}
        elif self._goes_as_video(item):
            yield self._video_part(item)
            if not self._format_has_times:
                times = ", ".join(f"{time:.2f}" for time in item.times)
                yield {"type": "text", "text": f"The video's frames are at these times, in seconds: {times}.\n"}
        else:
            for time, frame in zip(item.times, item.frames, strict=True):
                yield {"type": "text", "text": FRAME_LABEL.format(time)}
                yield {"type": "image", "image": PIL.Image.fromarray(frame)}

    def _video_part(self, clip: DecodedVideo) -> _ChatPart:
        return {"type": "video", "video": self._padded(clip).frames}

    def _process(self, chats: Sequence[Sequence[_ChatMessage]], clips: Sequence[DecodedVideo]) -> Any:
        options = {**self.family.processor_kwargs, **self.processor_kwargs, "padding": True, "padding_side": "left"}
        if clips := list(filter(self._goes_as_video, clips)):
            metadata = [_metadata(self._padded(clip)) for clip in clips]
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

    def _padded(self, clip: DecodedVideo) -> DecodedVideo:
        """Repeat a lone frame. Families that merge frames in pairs pad an odd last frame, but refuse a lone one."""
        if len(clip.times) > 1:
            return clip
        group = getattr(self.processor.video_processor, "temporal_patch_size", None) or 1
        return replace(clip, frames=clip.frames.repeat(group, axis=0), times=clip.times * group)

    def _goes_as_video(self, clip: DecodedVideo) -> bool:
        """A video format has no place for text between its frames, and some families take only one video."""
        return getattr(self.processor, "video_processor", None) is not None and clip.subtitles != "between"

    @cached_property
    def _format_has_times(self) -> bool:
        """Whether a short and a long clip give different inputs. Trying it covers families that nobody has listed."""

        def inputs_for(*times: float) -> Any:
            clip = DecodedVideo(frames=np.zeros((len(times), 64, 64, 3), np.uint8), times=times, duration=60, fps=1)
            content: list[_ChatPart] = [self._video_part(clip), {"type": "text", "text": "What happens?"}]
            return self._process([[{"role": "user", "content": content}]], [clip])

        fast, slow = inputs_for(0, 1, 2, 3), inputs_for(0, 10, 20, 30)
        if any(not np.array_equal(fast[key], slow[key]) for key in fast):
            return True
        logger.warning("This model's video format has no times, so a sentence after each video lists them.")
        return False


@dataclass(frozen=True, kw_only=True)
class TokenizedPrompt:
    """A request that is ready for the model."""

    request: Request
    conversation: Conversation
    inputs: Any
    """The processor's output, as a batch of one."""
    length: int
    budget: int
    """The tokens that its reply may take: the cap, or the rest of the context if that is less."""

    @property
    def frames(self) -> int:
        return sum(len(clip.times) for clip in self.conversation.clips)


class ContextFitter:
    """Fits a request into the model's context, by dropping video frames if that is allowed. Text is never cut."""

    def __init__(self, encoder: PromptEncoder, context: int, *, may_thin: bool) -> None:
        self._encoder = encoder
        self.context = context
        self.may_thin = may_thin
        self._warned = False

    def fit(self, request: Request) -> TokenizedPrompt:
        """Tokenize a request, or raise `PromptTooLongError`. The result doesn't depend on the rest of its batch."""
        prompt = self._measure(request, Conversation.of(request))
        room = self.context - self.longest_prompt(request)
        has_subtitles = any(clip.subtitles for clip in prompt.conversation.clips)  # They belong to these very frames.
        if self.may_thin and prompt.frames and prompt.budget < room and not has_subtitles:
            prompt = self._thin(prompt, self.context - room)
        if prompt.budget < 1:
            fewer_frames = "fewer frames with --video_args, " if prompt.frames else ""
            raise PromptTooLongError(
                f"The prompt has {prompt.length:,} tokens, and the model's context holds {self.context:,}. "
                f"Send {fewer_frames}less text, or smaller images with processor_kwargs."
            )
        return prompt

    def longest_prompt(self, request: Request) -> int:
        """The tokens that a request's videos are thinned to fit into."""
        return self.context - min(self._cap(request), int(self.context * _MAX_SHARE_KEPT_FOR_REPLY))

    def _thin(self, whole: TokenizedPrompt, limit: int) -> TokenizedPrompt:
        """The prompt thinned to at most `limit` tokens, or unchanged if even the fewest frames would be too many."""
        least = self._measure(whole.request, whole.conversation.thinned(0))
        if least.length > limit:
            return whole
        prompt, frames = whole, whole.frames
        while prompt.length > limit:
            # Tokens grow about in line with frames, so one or two trials do. Each has fewer frames than the last.
            per_frame = (prompt.length - least.length) / (prompt.frames - least.frames)
            frames = min(frames - 1, least.frames + int((limit - least.length) / per_frame))
            prompt = self._measure(whole.request, whole.conversation.thinned(frames / whole.frames))
        if not self._warned:
            self._warned = True
            logger.warning(
                "Reducing %d frames to %d evenly spaced ones, to leave %d of the context's %d tokens for the reply. "
                "Later requests are reduced without a warning, and each reply records its frames. too_long=refuse "
                "turns this off.",
                *(whole.frames, prompt.frames, self.context - limit, self.context),
            )
        return prompt

    def _measure(self, request: Request, conversation: Conversation) -> TokenizedPrompt:
        inputs = self._encoder.encode([conversation])
        length = inputs["input_ids"].shape[1]
        budget = min(self._cap(request), self.context - length)
        return TokenizedPrompt(request=request, conversation=conversation, inputs=inputs, length=length, budget=budget)

    def _cap(self, request: Request) -> int:
        return request.generation_kwargs["max_gen_toks"] or self.context


def _decoded(part: Part) -> Content:
    if isinstance(part, Text):
        return part.text
    if isinstance(part, Image):
        return part.load()
    return DecodedVideo(
        frames=part.load(), times=part.times, duration=part.duration, fps=part.fps, subtitles=part.subtitles
    )


def _metadata(clip: DecodedVideo) -> Any:
    # Families that are told only a rate divide the number of frames by this length, so each frame counts one step.
    count, span = len(clip.times), clip.times[-1] - clip.times[0]
    length = count * span / (count - 1) if span else clip.duration
    return VideoMetadata(
        fps=float(_TICKS_PER_SECOND),
        frames_indices=[round(time * _TICKS_PER_SECOND) for time in clip.times],
        total_num_frames=max(round(length * _TICKS_PER_SECOND), 1),
        duration=clip.duration,
    )
