"""Blender's path tracer on the device."""

import subprocess
import sys

import numpy as np
import pytest

from harness.renderers.shell_game.compositor import DETAILS, Compositor
from harness.renderers.shell_game.renderer import path_trace
from harness.renderers.shell_game.studio import Studio
from tests.renderers.shell_game.test_renderer import small_animation

pytestmark = pytest.mark.blender


def test_cycles_finds_the_device(device):
    """The renderer falls back to the CPU without a word, so equal pictures alone would prove nothing."""
    script = (
        "import bpy; from harness.renderers.shell_game.bpy_worker import _set_up_cycles; "
        f"_set_up_cycles(use_gpu={device == 'cuda'}); print('device:', bpy.context.scene.cycles.device, flush=True)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=600)
    assert f"device: {'GPU' if device == 'cuda' else 'CPU'}" in done.stdout, done.stderr


@pytest.fixture
def studio_on(monkeypatch):
    def studio(device, animation, **options):
        monkeypatch.setenv("HARNESS_BLENDER_DEVICE", "auto" if device == "cuda" else "cpu")
        return Studio(animation.static_scene, **options)

    return studio


@pytest.mark.parametrize("game", ["cup", "card"])
def test_a_frame_looks_as_on_the_cpu(device, studio_on, game):
    animation, pictures = small_animation(game), []
    for chosen in (device, "cpu"):
        with studio_on(chosen, animation) as studio:
            pictures.append(path_trace(studio, animation.frames[20]).astype(float))
    assert np.sqrt(np.mean((pictures[0] - pictures[1]) ** 2)) < 4 < pictures[1].std()  # 36 dB, on no blank picture.


@pytest.mark.parametrize("quality", DETAILS)
@pytest.mark.parametrize("game", ["cup", "card"])
def test_a_composed_frame_looks_as_on_the_cpu(device, studio_on, game, quality, tmp_path, monkeypatch):
    """Also from a cache that the CPU began to fill, where a shadow is one device's shot divided by the other's."""
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path))
    animation = small_animation(game)

    def paint(chosen, index, keep_shots):
        with studio_on(chosen, animation, keep_shots=keep_shots) as studio:
            return Compositor(studio, DETAILS[quality]).paint(animation.frames[index])

    paint("cpu", 0, keep_shots=True)
    expected = paint("cpu", 27, keep_shots=False).astype(float)
    for keep_shots in (False, True):
        error = np.sqrt(np.mean((paint(device, 27, keep_shots) - expected) ** 2))
        assert error < 3.2 < expected.std()  # 38 dB, on no blank picture.
