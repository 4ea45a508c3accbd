"""Muon and micro-batches, against PyTorch's Muon and against one sample at a time."""

import pytest

from harness.training.synthesis import prepare_data
from tests.training.support import load_trainable, recipe

pytestmark = [pytest.mark.hf, pytest.mark.slow]

SMALL = {"samples": {"vet_cup_mini": 4}, "held_out": 0, "load_in_4bit": False, "warmup": 0, "max_steps": 3}
SMALL |= {"task_overrides": {"doc_source.swaps": [1, 2, 5]}, "gradient_checkpointing": False}


def loop_of(base, samples, /, **flags):
    from harness.training.loop import DistributedState, TrainingLoop

    return TrainingLoop(*load_trainable(base, **flags), samples, recipe(**flags), DistributedState())


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_steps_as_pytorchs_does(shape):
    import torch

    from harness.training.optimizer import Muon

    torch.manual_seed(0)
    ours = torch.randn(shape)
    theirs, rates = ours.clone(), {"lr": 0.1, "weight_decay": 0.5}
    optimizers = Muon([ours], **rates), torch.optim.Muon([theirs], **rates, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=4e-3, rtol=0)  # Theirs rounds to bfloat16. A step is about 0.02.


def test_muon_leaves_the_token_tables_to_adamw_and_resumes_exactly(base):
    import torch

    flags = SMALL | {"lora_rank": None, "optimizer": "muon", "micro_batch_size": 2, "batch_size": 2}
    samples = prepare_data(recipe(**flags)).training
    unbroken, restored = (loop_of(base, samples, **flags) for _ in range(2))
    unbroken.step(0)
    by_muon = " ".join(key for key in unbroken.state() if key.endswith(":momentum"))
    assert [part in by_muon for part in ("q_proj", "patch_embedding", "embed_tokens", "lm_head")] == [1, 1, 0, 0]
    restored.restore({key: tensor.clone() for key, tensor in unbroken.state().items()})
    assert [restored.step(number) for number in (1, 2)] == [unbroken.step(number) for number in (1, 2)]
    torch.testing.assert_close(restored.state(), unbroken.state(), atol=0, rtol=0)


@pytest.mark.parametrize(
    "changes",
    [{"kl_weight": 5}, pytest.param({"video": {"fps": 0.4}, "text_share": 0.25}, marks=pytest.mark.blender)],
    ids=["text", "video and text"],
)
def test_a_micro_batch_gives_the_steps_of_its_samples_one_at_a_time(base, changes):
    flags = SMALL | changes | {"learning_rate": 0.01}
    samples = prepare_data(recipe(**flags)).training
    assert len({len(sample.reply) for sample in samples}) > 1
    alone, together = (loop_of(base, samples, **flags, micro_batch_size=size) for size in (None, 4))
    expected = [alone.step(number) for number in range(3)]
    assert [together.step(number) for number in range(3)] == pytest.approx(expected, rel=1e-4)
