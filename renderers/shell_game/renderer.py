"""Clips to cached mp4 files."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from threading import Lock

from tqdm import tqdm

from harness.api.extras import require
from harness.envs.shell_game.scene import Clip, Frame, Stage
from harness.media.cache import cache_path, cached
from harness.renderers.shell_game import h264
from harness.renderers.shell_game.blender import Blender
from harness.renderers.shell_game.colour import Picture, to_srgb
from harness.renderers.shell_game.studio import Shot, Studio
from harness.renderers.shell_game.version import VERSION

FULL_SAMPLES = 16

_VIDEOS, _SEGMENTS = "shell_game/videos", "shell_game/segments"
_logger = logging.getLogger(__name__)

Painter = Callable[[Frame], Picture]


class ShellGameRenderer:
    """Each distinct segment is painted and encoded once. A video is its segments, joined."""

    def __init__(self, quality: str) -> None:
        self._quality = quality
        self._studio_and_painter = cache(self._set_up)
        self._one_at_a_time = Lock()

    def check(self, clips: Iterable[Clip]) -> None:
        """Raise `UsageError`, with the cure, if one of `clips` is not cached and this machine can't render."""
        if not all(cache_path(_VIDEOS, self._recipe(clip), ".mp4").exists() for clip in clips):
            Blender(needs_denoiser=self._quality == "full").close()
            self._require_compositor()

    def video(self, clip: Clip) -> Path:
        return cached(_VIDEOS, self._recipe(clip), ".mp4", partial(self._make_video, clip))

    def _recipe(self, clip: Clip) -> object:
        return VERSION, self._quality, clip

    def _make_video(self, clip: Clip, path: Path) -> None:
        camera = clip.stage.camera
        segments = []
        with self._one_at_a_time:
            studio, paint = self._studio_and_painter(clip.stage)
            with studio:
                for number, frames in enumerate(clip.segments, start=1):
                    pictures = _pictures(frames, paint, f"Rendering part {number} of {len(clip.segments)}")
                    encode = partial(h264.encode, pictures, camera.width, camera.height, clip.fps)
                    segments.append(cached(_SEGMENTS, self._recipe(clip._replace(segments=(frames,))), ".mp4", encode))
        h264.join(segments, clip.fps, path)

    def _set_up(self, stage: Stage) -> tuple[Studio, Painter]:
        _logger.info(
            "Rendering %s videos at %s quality. The first takes longest, and all are cached.", stage.game, self._quality
        )
        studio = Studio(stage, use_gpu=self._quality == "full")
        if self._quality == "full":
            return studio, partial(path_trace, studio)
        self._require_compositor()
        from harness.renderers.shell_game.compositor import Compositor

        return studio, Compositor(studio).paint

    def _require_compositor(self) -> None:
        if self._quality == "fast":
            require("blender", "cv2")


def path_trace(studio: Studio, frame: Frame, samples: int = FULL_SAMPLES) -> Picture:
    """The plain way to a frame: Cycles renders all of it."""
    shot = Shot(studio.whole_picture, samples, shown=frame, denoise=True, printed=True)
    return to_srgb(studio.render(shot)[..., :3])


def _pictures(frames: Sequence[Frame], paint: Painter, label: str) -> Iterator[Picture]:
    """Nothing is painted until it is asked for, and a frame that is held is painted once."""
    for frame, repeats in groupby(tqdm(frames, label, unit="frame", leave=False, disable=None, delay=1)):
        picture = paint(frame)
        yield from (picture for _ in repeats)
