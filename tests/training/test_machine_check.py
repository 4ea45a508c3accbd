from types import SimpleNamespace

import pytest

from harness.api import UsageError
from harness.models.hf.checkpoint import find_checkpoint
from tests.training.support import recipe

pytestmark = pytest.mark.hf

GIB = 2**30


@pytest.fixture
def memory(monkeypatch):
    """Make this a machine without a GPU, and with so many GiB free."""
    monkeypatch.setattr("harness.models.hf.machine._cgroup_limits", list)
    monkeypatch.setattr("torch.accelerator.is_available", lambda: False)
    return lambda gib: monkeypatch.setattr(
        "psutil.virtual_memory", lambda: SimpleNamespace(available=gib * GIB, total=gib * GIB)
    )


@pytest.fixture
def large(tmp_path):
    """Only the config of a model whose language part is as large as Molmo2-8B's."""
    from transformers import Molmo2Config

    Molmo2Config().save_pretrained(tmp_path / "large")
    return tmp_path / "large"


@pytest.mark.parametrize(("gib", "reason"), [(8, "GiB of memory, and 8.0 are free"), (64, "There is no GPU")])
def test_the_default_model_is_refused_before_the_hub_is_asked(script, workdir, memory, monkeypatch, gib, reason):
    monkeypatch.setattr("harness.training.fine_tuning.find_checkpoint", lambda *_: pytest.fail("The Hub was asked."))
    memory(gib)
    run = script()
    assert (run.status, list(workdir.iterdir())) == (2, [])
    assert reason in run.err
    assert "accelerate launch training/sgcoot.py --recipe smolvlm2" in run.err


def test_any_other_is_judged_by_its_config_unless_the_user_insists(script, memory, large):
    memory(8)
    assert "This machine is too small" in script("--base_model", large).err
    assert f"Can't load {large}" in script("--base_model", large, "--skip_machine_check").err


def test_the_known_size_is_that_of_the_real_classes(large):
    from transformers import AutoConfig

    from harness.models.hf.machine import count_parameters
    from harness.training.loading import KNOWN_SIZES

    assert count_parameters(AutoConfig.from_pretrained(large)) == pytest.approx(
        KNOWN_SIZES["allenai/Molmo2-8B"], rel=0.005
    )


def test_a_gpu_is_judged_by_its_own_memory_and_the_quantisation(monkeypatch):
    import torch

    from harness.training.loading import KNOWN_SIZES, check_device

    monkeypatch.setattr("torch.cuda.mem_get_info", lambda device: (15 * GIB, 16 * GIB))
    size, gpu = KNOWN_SIZES["allenai/Molmo2-8B"], torch.device("cuda")
    check_device(size, recipe(dtype="bfloat16"), gpu)
    with pytest.raises(UsageError, match=r"about 20.2 GiB of GPU memory, and 15.0 are free"):
        check_device(size, recipe(dtype="bfloat16", load_in_4bit=False), gpu)


def test_a_download_must_fit_on_the_disk(base, monkeypatch):
    import torch

    from harness.models.hf.machine import WeightFiles
    from harness.training.loading import check_base

    def check(need_download):
        files = WeightFiles(torch.float32, 10**16, need_download)
        monkeypatch.setattr("harness.training.loading.weight_files", lambda _: files)
        check_base(find_checkpoint(str(base)), recipe(), torch.device("cpu"))

    check(need_download=False)
    with pytest.raises(UsageError, match="The download is at least"):
        check(need_download=True)
