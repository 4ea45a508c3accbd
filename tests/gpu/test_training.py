"""The training script on the device, with a tiny Molmo2."""

import pytest
import torch

from harness.models.hf.machine import has_bfloat16
from harness.training.sgcoot import main
from tests.models.hf.support import ask, load, request
from tests.training.support import record_of

FEW_STEPS = ["--samples", "{vet_cup:2}", "--held_out", "1", "--batch_size", "2", "--epochs", "3"]


@pytest.mark.parametrize("load_in_4bit", ["true", "false"])
def test_training_lowers_the_loss_and_its_adapter_runs(checkpoint, workdir, device, load_in_4bit):
    used = set()

    def note_device(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            used.add(output.device.type)

    flags = [*FEW_STEPS, "--learning_rate", "1e-3", "--load_in_4bit", load_in_4bit, "--output_dir", "adapter"]
    with torch.nn.modules.module.register_module_forward_hook(note_device):
        assert main(["--base_model", str(checkpoint("molmo2")), *flags]) == 0
    record = record_of(workdir / "adapter")
    assert (used, record["dtype"]) == ({device}, "bfloat16" if has_bfloat16(torch.device(device)) else "float32")
    assert record["after"]["loss"] < record["before"]["loss"]
    (reply,) = ask(load(workdir / "adapter", load_in_4bit=load_in_4bit == "true"), request("Where is the ball?"))
    assert (reply.error, reply.usage.output_tokens > 0) == (None, True)
