"""Rendering an `Animation` to a cached mp4 file: painting its frames, encoding its segments and joining them."""

import gc
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from functools import lru_cache, partial
from itertools import filterfalse, groupby, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

import av
from av.video.reformatter import ColorRange, Colorspace
from tqdm import tqdm

from harness.media.cache import cache_path, cached
from harness.media.decoding import reproducible
from harness.renderers.shell_game import VERSION
from harness.renderers.shell_game.blender import check_blender
from harness.renderers.shell_game.object_check import check_hides_ball
from harness.renderers.shell_game.studio import Picture, Shot, Studio, to_srgb
from harness.suites.vet.scene import Animation, Camera, Frame, StaticScene
from harness.utils.errors import require

FULL_SAMPLES = 16

_VIDEOS, _SEGMENTS = "shell_game/videos", "shell_game/segments"
_X264 = {
    "crf": "16",
    "preset": "veryfast",
    # Segments must share their headers to be joined. One thread gives the same bytes whatever the number of cores.
    "x264-params": "stitchable=1:bframes=0:scenecut=0:threads=1:colormatrix=smpte170m",
}

logger = logging.getLogger(__name__)

Painter = Callable[[Frame, Camera], Picture]


class ShellGameRenderer:
    """The renderer of shell-game videos. Each distinct segment is painted and encoded once, and a video joins them."""

    def __init__(self, quality: str, keep_parts: bool = True) -> None:
        """`keep_parts` caches shots and segments as well as videos. That helps only if a scene is used again."""
        self._keep_parts = keep_parts
        self._quality = quality
        self._studio_and_painter = lru_cache(1)(self._set_up)
        self._one_at_a_time = Lock()

    def check(self, animations: Iterable[Animation]) -> None:
        """Raise `UsageError` with a hint if one of `animations` is not cached and can't be rendered here."""
        if missing := next(filterfalse(self.is_cached, animations), None):
            check_blender(needs_denoiser=self._quality == "full")
            self._require_compositor()
            with Studio(missing.static_scene, keep_shots=self._keep_parts) as studio:
                check_hides_ball(studio)

    def is_cached(self, animation: Animation) -> bool:
        """Whether an animation is already rendered."""
        return cache_path(_VIDEOS, self._recipe(animation), ".mp4").exists()

    def video(self, animation: Animation) -> Path:
        """The mp4 file of an animation, rendered now unless it is cached."""
        return cached(_VIDEOS, self._recipe(animation), ".mp4", partial(self._make_video, animation))

    def _recipe(self, animation: Animation) -> object:
        return VERSION, self._quality, animation.recipe

    def _make_video(self, animation: Animation, path: Path) -> None:
        with self._one_at_a_time, TemporaryDirectory() as scratch:
            studio, paint = self._studio_and_painter(animation.static_scene)
            camera = animation.static_scene.camera
            files: dict[Animation, Path] = {}
            distinct = dict.fromkeys(animation.parts)
            with studio:
                check_hides_ball(studio)
                for number, part in enumerate(distinct, start=1):
                    pictures = _pictures(part, paint, f"Rendering part {number} of {len(distinct)}")
                    encode = partial(encode_segment, pictures, camera.width, camera.height, animation.fps)
                    if self._keep_parts:
                        files[part] = cached(_SEGMENTS, self._recipe(part), ".mp4", encode)
                    else:
                        files[part] = Path(scratch, f"{number}.mp4")
                        encode(files[part])
            _join_segments([files[part] for part in animation.parts], animation.fps, path)

    def _set_up(self, static_scene: StaticScene) -> tuple[Studio, Painter]:
        if self._studio_and_painter.cache_info().misses == 1:
            pace = "The first takes longest" if self._keep_parts else "Each is a new scene"
            logger.info(
                "Rendering %s videos at %s quality. %s, and all are cached.", static_scene.game, self._quality, pace
            )
        gc.collect()  # The sprites of earlier scenes are large, and in cycles that could wait long for a collection.
        studio = Studio(static_scene, keep_shots=self._keep_parts)
        if self._quality == "full":
            return studio, lambda frame, camera: path_trace(studio, frame, camera=camera)
        self._require_compositor()
        from harness.renderers.shell_game.compositor import DETAILS, Compositor

        return studio, Compositor(studio, DETAILS[self._quality]).paint

    def _require_compositor(self) -> None:
        if self._quality != "full":
            require("blender", "cv2")


def path_trace(studio: Studio, frame: Frame, samples: int = FULL_SAMPLES, camera: Camera | None = None) -> Picture:
    """Render a whole frame with Cycles. This is the slow, plain way, which `quality: full` uses."""
    shot = Shot(studio.whole_picture, samples, shown=frame, denoise=True, printed=True)
    return to_srgb(studio.render(shot, camera)[..., :3])


def encode_segment(pictures: Iterable[Picture], width: int, height: int, fps: int, path: Path) -> None:
    """Write pictures as H.264. The file starts with a key frame, so it decodes the same wherever it is joined.

    Each picture is encoded while the next is made, so `pictures` must not reuse an array.
    """
    with av.open(str(path), "w") as file, ThreadPoolExecutor(1) as encoder:
        stream = file.add_stream("libx264", rate=fps, options=reproducible(_X264))
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"

        def write(index: int, picture: Picture) -> None:
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU601, dst_color_range=ColorRange.MPEG
            )
            frame.pts, frame.time_base = index, Fraction(1, fps)
            file.mux(stream.encode(frame))

        writing: Future[None] = encoder.submit(lambda: None)
        for index, picture in enumerate(pictures):
            writing.result()
            writing = encoder.submit(write, index, picture)
        writing.result()
        file.mux(stream.encode())


def _join_segments(segments: Sequence[Path], fps: int, path: Path) -> None:
    """Join segments without encoding them again. They have no B-frames, so each packet is the next frame."""
    with av.open(str(path), "w", options={"movflags": "faststart"}) as joined:
        with av.open(str(segments[0])) as first:
            stream = joined.add_stream_from_template(first.streams.video[0])
        index = 0
        for segment in segments:
            # Opening a file would otherwise decode its first frame, which takes longer than all the copying.
            with av.open(str(segment), options={"skip_frame": "all"}) as file:
                for packet in file.demux(video=0):
                    if packet.size:
                        packet.stream, packet.time_base = stream, Fraction(1, fps)
                        packet.pts, packet.dts, packet.duration = index, index, 1
                        joined.mux(packet)
                        index += 1


def _pictures(animation: Animation, paint: Painter, label: str) -> Iterator[Picture]:
    """Paint the frames lazily. A run of equal frames is painted once."""
    frames = tqdm(animation.frames, label, unit="frame", leave=False, disable=None, delay=1)
    cameras = animation.cameras or repeat(animation.static_scene.camera)
    for (frame, camera), repeats in groupby(zip(frames, cameras, strict=False)):
        picture = paint(frame, camera)
        yield from (picture for _ in repeats)
