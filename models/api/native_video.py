"""When a provider may sample a clip itself, and at what rate it then does."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness.api.messages import Video
from harness.models.api.notices import Notices

VIDEO_TYPES = {
    ".avi": "video/avi",
    ".mkv": "video/x-matroska",
    ".mov": "video/mov",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
}
_FRAMES_INSTEAD = "For exactly the task's frames, add video_mode=frames to --model_args."


@dataclass(frozen=True, kw_only=True)
class NativeVideo:
    takes_fps: bool
    fps_range: Sequence[float] | None
    frame_range: Sequence[float] | None = None
    """Outside it, the provider picks another rate."""
    min_seconds: float | None = None
    notices: Notices

    def suits(self, video: Video) -> bool:
        """Whether the file can stand for the task's frames. Where it can't, those are sent."""
        if not _spans_the_clip(video):
            reason = "The task shows a single frame, a part of a clip or another order, and the file would show more"
        elif video.path.suffix.lower() not in VIDEO_TYPES:
            reason = f"Providers take only {', '.join(VIDEO_TYPES)} files"
        elif video.duration < (self.min_seconds or 0):
            reason = f"The provider takes no clip under {self.min_seconds:g} s"
        else:
            return True
        self.notices.warn_once(reason, f"{reason}. Such clips go as frames, starting with {video.path}.")
        return False

    def rate_to_ask(self, video: Video) -> float | None:
        if not self.takes_fps:
            return None
        least, most = self.fps_range or (video.fps, video.fps)
        return min(max(video.fps, least), most)

    def rate_used(self, video: Video) -> float | None:
        """None if it can't be known. A rate other than the task's is announced."""
        rate = self.rate_to_ask(video)
        if rate is None:
            self._warn("no fps", f"The provider samples at a rate of its own, not the task's {video.fps:g} fps.")
        elif self.frame_range and not self.frame_range[0] <= rate * video.duration <= self.frame_range[1]:
            least, most = self.frame_range
            self._warn("frames", f"The provider takes {least:g} to {most:g} frames, and so resamples {video.path}.")
            return None
        elif rate != video.fps:
            self._warn("fps", f"The task's {video.fps:g} fps is beyond the provider's range. Using {rate:g} fps.")
        return rate

    def _warn(self, topic: str, message: str) -> None:
        self.notices.warn_once(topic, f"{message} The results record it. {_FRAMES_INSTEAD}")


def _spans_the_clip(video: Video) -> bool:
    in_order = all(earlier < later for earlier, later in pairwise(video.indices))
    # The last frame's time is when it appears, up to one interval before the clip ends.
    reaches_the_end = (video.duration - video.times[-1]) * video.fps < 1.5
    return len(video.indices) > 1 and video.indices[0] == 0 and in_order and reaches_the_end
