"""How close composed frames are to a clean render, and how smoothly they follow each other."""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from scipy.ndimage import binary_dilation

from harness.renderers.shell_game.compositor import DETAILS, Compositor
from harness.renderers.shell_game.renderer import ShellGameRenderer, path_trace
from harness.renderers.shell_game.studio import Picture, Shot, Studio
from harness.suites.vet.motion import SWAP_MS, TRACK_SCALE, animation_of, frame_at, image_tracks, swap_start
from harness.suites.vet.plan import FPS, QUEEN_OF_HEARTS, Plan, Swap
from harness.suites.vet.scene import Animation, GameKind

CLEAN_SAMPLES = 64
SLOW_MOTION = 10

_PLANS: dict[GameKind, Plan] = {
    "cup": Plan("cup", 3, 0, (Swap(0, 2), Swap(2, 1))),
    "card": Plan("card", 3, 0, (Swap(0, 2), Swap(2, 1)), (QUEEN_OF_HEARTS, "10♣", "9♦")),
}
_INTRO_FRAMES: dict[GameKind, dict[str, int]] = {
    "cup": {"rising": 2, "lowering": 44},
    "card": {"face up": 12, "turning": 27},
}
# Which swap, and how far into it. Cards come closest before the middle of a far swap, and cups near it.
_SWAP_MOMENTS = {"passing the middle object": (0, 0.31), "far swap, midway": (0, 0.47), "near swap": (1, 0.57)}
_RISING_MS = 600


class Comparison(NamedTuple):
    """One frame. All but the first field are PSNR against the clean render."""

    plain_seconds: float
    composed: float
    near_objects: float
    decoded: float
    plain: float


def compare_frames(game: GameKind) -> dict[str, list[Comparison]]:
    """By quality."""
    animation = animation_of(_PLANS[game])
    moments = _INTRO_FRAMES[game] | {
        name: round((swap_start(_PLANS[game], swap) + progress * SWAP_MS) * FPS / 1000)
        for name, (swap, progress) in _SWAP_MOMENTS.items()
    }
    decoded = {quality: _decode(ShellGameRenderer(quality).video(animation)) for quality in DETAILS}
    comparisons: dict[str, list[Comparison]] = {quality: [] for quality in DETAILS}
    with Studio(animation.static_scene) as studio:
        for name, index in moments.items():
            frame = animation.frames[index]
            clean = path_trace(studio, frame, CLEAN_SAMPLES)
            started = time.perf_counter()  # Blender is running and has the scene, so no start-up is timed.
            plain = path_trace(studio, frame)
            seconds = time.perf_counter() - started
            coverage = studio.render(Shot(studio.whole_picture, samples=1, shown=frame, table=False))[..., 3]
            near = binary_dilation(coverage > 0, iterations=10)
            for quality, detail in DETAILS.items():
                composed, encoded = Compositor(studio, detail).paint(frame), decoded[quality][index]
                pairs = (composed, clean), (composed[near], clean[near]), (encoded, clean), (plain, clean)
                comparisons[quality].append(comparison := Comparison(seconds, *(_psnr(*pair) for pair in pairs)))
                figures = ", ".join(f"{field} {value:.1f}" for field, value in comparison._asdict().items())
                print(f"{game}, {quality}, frame {index} ({name}): {figures}", file=sys.stderr)
    return comparisons


def against_full(
    animation: Animation, videos: Mapping[str, Path], indices: Iterable[int]
) -> Iterator[tuple[str, float, float]]:
    """For each frame and each quality in `videos`: the quality, and its PSNR against `full` as composed and decoded."""
    with Studio(animation.static_scene, keep_shots=False) as studio:
        fulls = {index: path_trace(studio, animation.frames[index]) for index in indices}
        for quality, video in videos.items():
            paint, decoded = Compositor(studio, DETAILS[quality]).paint, _decode(video)
            for index, full in fulls.items():
                yield quality, _psnr(paint(animation.frames[index]), full), _psnr(decoded[index], full)


def popping(game: GameKind, quality: str) -> float:
    """The largest jump, as the shift in pixels that would change the picture as much.

    In slow motion each step changes the picture about as much as the steps beside it, unless something jumps.
    """
    plan = _PLANS[game]
    moves = [(swap_start(plan, swap), SWAP_MS) for swap in range(len(plan.swaps))]
    if game == "cup":
        moves.append((0, _RISING_MS))
    static_scene = animation_of(plan).static_scene
    pixels_per_unit = np.array([static_scene.camera.width, static_scene.camera.height]) / TRACK_SCALE
    jumps = []
    with Studio(static_scene) as studio:
        compositor = Compositor(studio, DETAILS[quality])
        for start, duration in moves:
            times = np.linspace(start, start + duration, duration * FPS * SLOW_MOTION // 1000 + 1)
            pictures = (compositor.paint(frame_at(plan, moment)) for moment in times.tolist())
            changes = np.array([_distance(*pair) for pair in pairwise(pictures)])
            shifts = np.linalg.norm(np.diff(image_tracks(plan, times / 1000) * pixels_per_unit, axis=1), axis=2)
            change_per_pixel = changes.sum() / shifts.max(axis=0).sum()
            jumps.append(np.max(changes[1:-1] - (changes[:-2] + changes[2:]) / 2) / change_per_pixel)
    return float(max(jumps))


def _decode(video: Path) -> list[Picture]:
    with av.open(str(video)) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def _psnr(first: Picture, second: Picture) -> float:
    return float(20 * np.log10(255 / _distance(first, second)))


def _distance(first: Picture, second: Picture) -> float:
    """Root mean square, in 8-bit levels."""
    return float(np.sqrt(np.mean(np.square(first.astype(np.float32) - second))))
