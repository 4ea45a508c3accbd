"""`make demo`: what it installs, and its study. The real model takes minutes, so it isn't run here."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness.config.flags import study_from
from harness.run.distributed import Ranks
from harness.run.study import check_study

ROOT = Path(__file__).parents[1]


@pytest.fixture
def installs(workdir):
    """Make a target with programs that only print their arguments, and give what pip was asked for."""
    for name in ("Makefile", "setup.cfg"):
        shutil.copy(ROOT / name, workdir)
    (workdir / ".venv/bin").mkdir(parents=True)
    for name in ("pip", "harness", "pytest"):
        (workdir / ".venv/bin" / name).symlink_to(shutil.which("echo"))

    def make(target):
        out = subprocess.run(["make", "--silent", target], cwd=workdir, check=True, capture_output=True, text=True)
        return [line.split()[-1] for line in out.stdout.splitlines() if line.startswith("install ")]

    return make


def test_the_demo_installs_its_extras_once_and_the_tests_then_install_all_together(installs):
    assert installs("demo") == [".[blender,hf]"]
    assert installs("demo") == []
    (extras,) = installs("test")
    assert {"blender", "training", "dev"} <= set(extras.strip(".[]").split(","))


def test_the_demo_installs_nothing_after_the_tests(installs):
    assert len(installs("test")) == 1
    assert installs("demo") == []


@pytest.mark.parametrize(("changes", "is_warned"), [({}, False), ({"video_args": ["fps=1"]}, True)])
def test_the_study_has_enough_frames(workdir, caplog, changes, is_warned):
    study = study_from({"config": str(ROOT / "demo.yaml"), "model": "tracker", **changes})
    assert list(check_study(study, Ranks(), {})) == ["tracker"]
    assert ("too far apart" in caplog.text) == is_warned
