"""A request's messages with their media decoded, so that they can be thinned and encoded more than once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from harness.api.messages import Delivery, Image, Part, Request, Text
from harness.media.sampling import Sampling


@dataclass(frozen=True, kw_only=True)
class Clip:
    frames: NDArray[np.uint8]
    times: tuple[float, ...]
    duration: float
    fps: float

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
        return Delivery(mode="frames", fps=self.fps, times=self.times)


Content = str | PIL.Image.Image | Clip


@dataclass(frozen=True)
class Conversation:
    turns: tuple[tuple[str, tuple[Content, ...]], ...]
    """Each is a role and what it says."""

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls(tuple((message.role, tuple(map(_decoded, message.parts))) for message in request.messages))

    @property
    def clips(self) -> list[Clip]:
        return [item for _, content in self.turns for item in content if isinstance(item, Clip)]

    def thinned(self, share: float) -> Self:
        def thin(item: Content) -> Content:
            return item.thinned(share) if isinstance(item, Clip) else item

        return type(self)(tuple((role, tuple(map(thin, content))) for role, content in self.turns))

    def without_system_role(self) -> Self:
        """The system message becomes the first paragraph of the next message's text."""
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


def _decoded(part: Part) -> Content:
    if isinstance(part, Text):
        return part.text
    if isinstance(part, Image):
        return part.load()
    return Clip(frames=part.load(), times=part.times, duration=part.duration, fps=part.fps)
