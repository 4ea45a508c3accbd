"""What a user is told when Blender can't serve. Shell scripts play the broken installations."""

import json
import sys

import pytest

from harness.renderers.shell_game.renderer import ShellGameRenderer
from harness.suites.vet.generation import generate_plans
from harness.suites.vet.motion import animation_of
from harness.utils.errors import SampleError, UsageError, install_line

NEVER_RENDERED = animation_of(next(generate_plans("cup", 6, 1, 0)))


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Put a `blender` on PATH, on a Python without bpy."""
    monkeypatch.delenv("HARNESS_BLENDER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "bpy", None)

    def install(script):
        path = tmp_path / "blender"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    return install


def greeting(version, denoiser):
    return f"echo Blender; echo 'harness worker: {json.dumps({'version': version, 'denoiser': denoiser})}'"


def refusal(quality="fast"):
    with pytest.raises(UsageError) as refused:
        ShellGameRenderer(quality).check([NEVER_RENDERED])
    return str(refused.value)


@pytest.mark.parametrize(("python", "has_wheel"), [((3, 11), True), ((3, 12), False), ((3, 13), True)])
def test_without_blender_the_hint_suits_the_python(program, monkeypatch, python, has_wheel):
    monkeypatch.setattr(sys, "version_info", python)
    message = refusal()
    assert "HARNESS_BLENDER" in message
    assert (install_line("blender") in message) == has_wheel


def test_a_missing_system_library_gives_the_apt_line(program):
    program("echo 'ImportError: libXi.so.6: cannot open shared object file: No such file or directory' >&2; exit 1")
    message = refusal()
    assert "needs the system library libXi.so.6" in message
    assert "apt-get install" in message
    assert "libxi6" in message


def test_any_other_failure_to_start_is_quoted(program):
    program("echo 'Illegal instruction' >&2; exit 132")
    assert "exit status was 132.\n    Illegal instruction" in refusal()


def test_an_old_blender_is_refused(program):
    program(greeting([3, 4, 1], denoiser=True))
    assert "is Blender 3.4.1, which is too old" in refusal()


@pytest.mark.slow
@pytest.mark.blender
def test_only_full_quality_needs_the_denoiser(program):
    program(greeting([4, 3, 2], denoiser=False))
    ShellGameRenderer("fast").check([NEVER_RENDERED])
    assert "without the denoiser" in refusal("full")


@pytest.mark.slow
@pytest.mark.blender
def test_a_blender_that_passed_is_not_tried_again_and_one_that_failed_is(program, tmp_path):
    program(greeting([3, 4, 1], denoiser=True))
    assert "too old" in refusal()
    program(f"echo started >> {tmp_path}/log; {greeting([4, 3, 2], denoiser=True)}")
    for _ in range(2):
        ShellGameRenderer("fast").check([NEVER_RENDERED])
    assert (tmp_path / "log").read_text() == "started\n"


def test_a_blender_program_still_needs_the_extra_for_compositing(program, monkeypatch):
    program(greeting([4, 3, 2], denoiser=True))
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert install_line("blender") in refusal()


@pytest.mark.blender
@pytest.mark.parametrize("quality", ["draft", "fast", "full"])
@pytest.mark.parametrize(("device", "use_gpu"), [("", True), ("cpu", False)])
def test_every_quality_asks_for_a_gpu_unless_told_not_to(program, tmp_path, monkeypatch, quality, device, use_gpu):
    program(f'{greeting([4, 3, 2], denoiser=True)}; read -r request; echo "$request" > {tmp_path}/request; exit 1')
    monkeypatch.setenv("HARNESS_BLENDER_DEVICE", device)
    with pytest.raises(SampleError, match="Blender stopped") as stopped:
        ShellGameRenderer(quality).video(NEVER_RENDERED)
    assert json.loads((tmp_path / "request").read_text())["use_gpu"] == use_gpu
    assert ("HARNESS_BLENDER_DEVICE=cpu" in str(stopped.value)) == use_gpu


@pytest.mark.blender
def test_an_unknown_device_is_refused(program, monkeypatch):
    program(greeting([4, 3, 2], denoiser=True))
    monkeypatch.setenv("HARNESS_BLENDER_DEVICE", "cuda:1")
    assert "HARNESS_BLENDER_DEVICE is 'cuda:1'. Set it to cpu" in refusal()


def test_harness_blender_wins_over_bpy(program, monkeypatch):
    monkeypatch.setenv("HARNESS_BLENDER", str(program(greeting([2, 79, 0], denoiser=False))))
    monkeypatch.delitem(sys.modules, "bpy")
    assert "2.79.0" in refusal()
