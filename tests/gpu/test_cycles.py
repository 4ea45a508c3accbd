"""Blender's path tracer on the device."""

import subprocess
import sys

import numpy as np
import pytest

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


@pytest.mark.parametrize("game", ["cup", "card"])
def test_a_frame_looks_as_on_the_cpu(device, game):
    animation, pictures = small_animation(game), []
    for use_gpu in (device == "cuda", False):
        with Studio(animation.static_scene, use_gpu=use_gpu) as studio:
            pictures.append(path_trace(studio, animation.frames[20]).astype(float))
    assert np.sqrt(np.mean((pictures[0] - pictures[1]) ** 2)) < 4 < pictures[1].std()  # 36 dB, on no blank picture.
