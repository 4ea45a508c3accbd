"""Fidelity and robustness, on pictures small enough to render many times."""

import os
import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace

import av
import numpy as np
import psutil
import pytest

from harness.renderers.shell_game.compositor import DETAILS, Compositor
from harness.renderers.shell_game.renderer import ShellGameRenderer
from harness.renderers.shell_game.studio import Box, Shot, Studio, to_srgb
from harness.suites.vet.generation import generate_plans
from harness.suites.vet.motion import animation_of
from harness.suites.vet.plan import Swap
from harness.utils.errors import SampleError

pytestmark = [pytest.mark.blender, pytest.mark.slow]

# A draft has too few samples for the wood grain in a picture this small. benchmarks/ holds it to 38 dB at full size.
LEAST_DECIBELS = {"fast": 38, "draft": 36}
RENDER_PICKLED = """
import pickle, sys
from harness.renderers.shell_game.renderer import ShellGameRenderer
print(ShellGameRenderer("fast").video(pickle.loads(bytes.fromhex(sys.argv[1]))))
"""


def small_animation(game, objects=3, width=160):
    """The outermost two objects swap."""
    animation = animation_of(replace(next(generate_plans(game, objects, 0, 0)), swaps=(Swap(0, objects - 1),)))
    camera = animation.static_scene.camera._replace(width=width, height=width * 3 // 4)
    return animation._replace(static_scene=animation.static_scene._replace(camera=camera))


def decode(path):
    with av.open(str(path)) as video:
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


def psnr(first, second):
    return 10 * np.log10(255**2 / np.mean((first.astype(float) - second) ** 2))


def start_rendering(cache):
    command = [sys.executable, "-c", RENDER_PICKLED, pickle.dumps(small_animation("card", width=64)).hex()]
    return subprocess.Popen(command, env={**os.environ, "HARNESS_CACHE": str(cache)}, stdout=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("game", ["cup", "card"])
@pytest.mark.parametrize("objects", [2, 3, 7])
def test_composed_frames_match_whole_renders(game, objects):
    """Without the denoiser, which smears the card backs in a picture this small."""
    animation = small_animation(game, objects)
    with Studio(animation.static_scene) as studio:
        compositors = {quality: Compositor(studio, detail) for quality, detail in DETAILS.items()}
        for index in (2, 44, 76) if game == "cup" else (0, 27, 58):
            frame = animation.frames[index]
            whole = studio.render(Shot(studio.whole_picture, samples=64, shown=frame, printed=True))
            for quality, compositor in compositors.items():
                assert psnr(compositor.paint(frame), to_srgb(whole[..., :3])) > LEAST_DECIBELS[quality]


def test_even_light_gives_the_same_table_with_less_noise_and_alters_no_later_shot():
    scene = small_animation("cup").static_scene
    scene = scene._replace(look=scene.look._replace(table="marble", light="warm", brightness=0.8, light_tilt=50))
    shot = Shot(Box(60, 40, 40, 40), samples=4)
    with Studio(scene) as studio:
        lit, clean = (studio.render(shot._replace(samples=samples))[..., :3] for samples in (4, 64))
    with Studio(scene) as studio:
        even = studio.render(shot._replace(even_light=True))[..., :3]
        assert np.array_equal(studio.render(shot)[..., :3], lit)
    assert even.mean(axis=(0, 1)) == pytest.approx(clean.mean(axis=(0, 1)), rel=0.005)
    assert np.std(even - clean) < np.std(lit - clean) / 2


def test_a_draft_does_not_depend_on_what_the_cache_holds(tmp_path, monkeypatch):
    animation = small_animation("cup", width=64)
    animation = animation._replace(segments=((animation.frames[44],), (animation.frames[80],)))
    videos = []
    for cache, earlier in (("empty", ()), ("used", ("fast", "draft"))):
        monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / cache))
        for quality in earlier:
            ShellGameRenderer(quality).video(animation.parts[1])
        videos.append(ShellGameRenderer("draft").video(animation).read_bytes())
    assert videos[0] == videos[1] != ShellGameRenderer("fast").video(animation).read_bytes()


@pytest.mark.parametrize("game", ["cup", "card"])
def test_full_quality_shows_the_same_video(game):
    animation = small_animation(game)
    animation = animation._replace(segments=((animation.frames[20],) * 2, (animation.frames[80],)))
    fast, full = (decode(ShellGameRenderer(quality).video(animation)) for quality in ("fast", "full"))
    assert len(full) == 3
    assert not np.array_equal(fast, full)
    assert min(map(psnr, fast, full)) > 33


def test_a_cup_does_not_jump_between_lattice_points():
    animation = small_animation("cup")
    cup = animation.frames[0][0]
    with Studio(animation.static_scene) as studio:
        paint = Compositor(studio).paint
        pictures = np.array([paint((cup._replace(x=x, y=x / 2),)) for x in np.linspace(-1, 8, 400)], float)
    changes = np.sqrt(np.mean(np.diff(pictures, axis=0) ** 2, axis=(1, 2, 3)))
    assert changes.max() < 1.4 * np.median(changes)


def test_a_worker_that_dies_fails_one_video_and_is_replaced():
    studio, shot = Studio(small_animation("cup").static_scene), Shot(Box(0, 0, 8, 8), samples=1)
    before = set(psutil.Process().children())
    with studio:
        expected = studio.render(shot)
        (worker,) = set(psutil.Process().children()) - before
        worker.kill()
        with pytest.raises(SampleError, match="Blender stopped"):
            studio.render(shot)
    with studio:
        assert np.array_equal(studio.render(shot), expected)
    assert set(psutil.Process().children()) == before


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT], ids=lambda number: number.name)
def test_an_interrupted_render_leaves_no_worker_and_two_processes_can_finish_it(interruption, tmp_path):
    with start_rendering(tmp_path) as interrupted:
        wait_until(lambda: any(tmp_path.glob("shell_game/shots/[!.]*")))
        (worker,) = psutil.Process(interrupted.pid).children()
        interrupted.send_signal(interruption)
    wait_until(lambda: has_ended(worker))
    assert not any(tmp_path.glob("shell_game/videos/[!.]*"))

    with start_rendering(tmp_path) as first, start_rendering(tmp_path) as second:
        printed = {process.communicate()[0] for process in (first, second)}
    (video,) = tmp_path.glob("shell_game/videos/[!.]*")
    assert printed == {f"{video}\n"}  # And none of Blender's chatter.
    assert video.read_bytes() == ShellGameRenderer("fast").video(small_animation("card", width=64)).read_bytes()
