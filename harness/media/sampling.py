"""Which frames of a clip a model gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from harness.api.hashing import digest


@dataclass(frozen=True, kw_only=True)
class Sampling:
    fps: float | None = None
    max_frames: int | None = None
    control: Literal["first_frame", "last_frame", "shuffled"] | None = None
    """Withholds the motion on purpose."""

    def choose(self, times: Sequence[float]) -> tuple[int, ...]:
        """Ascending indices into `times`, without repeats, from the first frame to the last, or just one of those two.

        They lie 1/fps apart. If that makes more than `max_frames`, so many are spread evenly instead.
        """
        if self.control in ("first_frame", "last_frame"):
            return (0 if self.control == "first_frame" else len(times) - 1,)
        clock = np.asarray(times)
        chosen = np.arange(len(clock))
        if self.fps is not None:
            chosen = _nearest(clock, np.append(np.arange(0, clock[-1], 1 / self.fps), clock[-1]))
        if self.max_frames is not None and len(chosen) > self.max_frames:
            ticks = np.linspace(0, clock[-1], self.max_frames) if self.max_frames > 1 else clock[-1:] / 2
            chosen = _nearest(clock, ticks)
        return tuple(chosen.tolist())

    def order(self, chosen: tuple[int, ...], content: str) -> tuple[int, ...]:
        """The frames as they are shown. A shuffle depends on `content` alone, and is never the true order."""
        if self.control != "shuffled":
            return chosen
        shuffled = tuple(sorted(chosen, key=lambda index: digest(content, index)))
        # In the true order they would pass for the whole clip, and a provider could be sent the file.
        return shuffled if shuffled != chosen else chosen[::-1]

    def rate(self, times: Sequence[float]) -> float:
        """The frames a second that `choose` gives: `fps`, unless the cap or the clip's own rate is lower."""
        count = len(self.choose(times))
        if self.fps is not None and count > self.fps * times[-1] - 0.5:
            return self.fps
        return float(f"{max(count - 1, 1) / (times[-1] or 1):.4g}")


def _nearest(clock: NDArray[np.float64], ticks: NDArray[np.float64]) -> NDArray[np.intp]:
    midpoints = (clock[:-1] + clock[1:]) / 2
    return np.unique(np.searchsorted(midpoints, ticks))
