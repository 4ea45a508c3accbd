import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

AVAILABLE = {
    "blender": lambda: find_spec("bpy") or os.environ.get("HARNESS_BLENDER") or shutil.which("blender"),
    "hf": lambda: find_spec("transformers") and find_spec("torch"),
}


def pytest_runtest_setup(item):
    for extra, is_available in AVAILABLE.items():
        if item.get_closest_marker(extra) and not is_available():
            refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            refuse(f"needs the '{extra}' extra")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """One cache for the whole session, cold at its start, so that each scene is rendered once."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setenv("HARNESS_CACHE", str(folder))
        yield folder
