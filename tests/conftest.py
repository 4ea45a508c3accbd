import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from harness.cli.main import main

pytest_plugins = ["tests.web.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

AVAILABLE = {
    "blender": lambda: find_spec("bpy") or os.environ.get("HARNESS_BLENDER") or shutil.which("blender"),
    "api": lambda: find_spec("openai") and find_spec("anthropic") and find_spec("google.genai"),
    "browser": lambda: find_spec("playwright") and shutil.which("chromium"),
    "games": lambda: all(map(find_spec, ["ale_py", "mpe2", "pettingzoo", "pyspiel"])),
    "decord": lambda: find_spec("decord"),
    "openenv": lambda: find_spec("openenv"),
    "wandb": lambda: find_spec("wandb"),
    "hf": lambda: find_spec("transformers") and find_spec("torch"),
}


def pytest_runtest_setup(item):
    for extra, is_available in AVAILABLE.items():
        if item.get_closest_marker(extra) and not is_available():
            refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            refuse(f"needs what the marker '{extra}' stands for: see docs/architecture.md")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """One cache for the whole session, cold at its start, so that each scene is rendered once by all its workers."""
    with pytest.MonkeyPatch.context() as patch:
        own = tmp_path_factory.getbasetemp()
        folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache"
        patch.setenv("HARNESS_CACHE", str(folder))
        patch.setenv("HF_DATASETS_CACHE", str(folder / "datasets"))
        yield folder


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current folder, for the `results/` of a run."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(workdir, capsys):
    """Run the command line in this process."""

    def call(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture(scope="session")
def with_plugin(tmp_path_factory, session_cache):
    """The environment of a process that has tests/plugin installed, by pip."""
    site = tmp_path_factory.mktemp("site")
    source = shutil.copytree(Path(__file__).with_name("plugin"), tmp_path_factory.mktemp("source") / "plugin")
    install = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-index", "--target", site, source]
    subprocess.run(install, check=True, capture_output=True)
    return os.environ | {"PYTHONPATH": str(site)}
