"""`make test-gpu`: every CUDA path, on tiny models and with no download.

These tests are collected only if HARNESS_TEST_DEVICE is set. With `cpu` there, the same tests run without a GPU.
"""

import os

import pytest

from tests.models.hf.conftest import checkpoint, clip  # noqa: F401 (fixtures)

DEVICE = os.environ.get("HARNESS_TEST_DEVICE")

collect_ignore_glob = [] if DEVICE else ["test_*.py"]


@pytest.fixture(autouse=True)
def device(monkeypatch):
    """The type of the device that harness should choose by itself."""
    import torch

    if DEVICE not in ("cuda", "cpu"):
        pytest.exit("Run these tests with `make test-gpu`, or `make test-gpu DEVICE=cpu`.", returncode=2)
    if DEVICE == "cuda" and not torch.cuda.is_available():
        hint = "Check nvidia-smi, CUDA_VISIBLE_DEVICES, and that this build of torch has CUDA."
        pytest.exit(f"torch {torch.__version__} finds no CUDA GPU, so nothing was tested. {hint}", returncode=1)
    monkeypatch.setenv("ACCELERATE_USE_CPU", str(DEVICE == "cpu"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # By default a GPU rounds float32 convolutions to 10 bits, which would hide any other difference from the CPU.
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return DEVICE
