"""`--model hf` on the device, beside the same model on the CPU in float32, a request at a time and without caches."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import product

import pytest
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from harness import simple_evaluate
from harness.api import Continuations
from harness.models.hf.machine import choose_device, device_memory, has_bfloat16
from tests.models.hf.support import FAMILIES, ask, call_for, load, request
from tests.models.hf.test_caches import RULES, after, boards, checked  # noqa: F401 (boards is a fixture)
from tests.run.test_distributed import PATIENCE, free_port
from tests.support import saved_run, write_task

every_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture
def pictures(boards):  # noqa: F811
    return boards


def reference(folder):
    return load(folder, device="cpu", cache_gb=0)


def devices_of(model):
    return {parameter.device.type for parameter in model._engine.model.parameters()}


def first_logits(model, one):
    return call_for(model, one)["logits"][0].float().cpu()


def similarity(model, other, requests):
    """The mean cosine between two models' logits for the first token."""
    pairs = [(first_logits(model, one), first_logits(other, one)) for one in requests]
    return sum(torch.cosine_similarity(*pair, dim=0).item() for pair in pairs) / len(pairs)


def test_the_device_is_chosen_and_its_memory_is_known(device):
    chosen = choose_device(None)
    assert chosen.type == device
    memory = device_memory(chosen)
    assert 2**28 < memory.free <= memory.total


@every_family
def test_float32_batches_give_the_replies_of_the_cpu(checkpoint, pictures, clip, device, family):
    requests = [request(pictures[0], "What?"), request(pictures[2], "And what is this?")]
    requests += [request(clip([0, 0.5, 1, 1.5], fps=2), "When?")]
    requests += [request("Count" * seed, seed=seed, do_sample=True, temperature=1, top_k=5) for seed in (1, 2)]
    model = load(checkpoint(family))
    replies, expected = ask(model, *requests), reference(checkpoint(family))
    assert (devices_of(model), [reply.error for reply in replies]) == ({device}, [None] * len(requests))
    assert replies == [reply for one in requests for reply in ask(expected, one)]


@pytest.mark.parametrize(
    ("family", "dtype"),
    # The tiny Molmo2's random weights overflow in float16.
    [pair for pair in product(FAMILIES, ["bfloat16", "float16"]) if pair != ("molmo2", "float16")],
)
def test_half_precision_stays_close_to_float32(checkpoint, pictures, device, family, dtype):
    model, requests = load(checkpoint(family), dtype=dtype), [request(picture, "What?") for picture in pictures]
    assert [reply.error for reply in ask(model, *requests)] == [None] * len(requests)
    assert (devices_of(model), model._engine.model.dtype) == ({device}, getattr(torch, dtype))
    assert similarity(model, reference(checkpoint(family)), requests) > 0.9


@every_family
def test_4_bits_stay_close_to_4_bits_on_the_cpu(checkpoint, pictures, device, family):
    model, requests = load(checkpoint(family), load_in_4bit=True), [request(picture, "What?") for picture in pictures]
    assert [reply.error for reply in ask(model, *requests)] == [None] * len(requests)
    layers = [module for module in model._engine.model.modules() if type(module).__name__ == "Linear4bit"]
    dtype = torch.bfloat16 if has_bfloat16(torch.device(device)) else torch.float32
    assert {(layer.weight.device.type, layer.compute_dtype) for layer in layers} == {(device, dtype)}
    assert similarity(model, load(checkpoint(family), device="cpu", load_in_4bit=True), requests) > 0.9
    assert similarity(model, reference(checkpoint(family)), requests) > 0.6  # Random weights quantise badly.


@every_family
def test_the_caches_save_work_and_change_no_logit(checkpoint, pictures, family):
    model, first = load(checkpoint(family)), request(pictures[0], RULES * 2)
    work, known = checked(model, first)
    assert (work.pixels > 0, work.tokens) == (True, known)
    work, length = checked(model, after(first, "No points."), after(first, "One point. " + RULES))
    assert (work.pixels, work.tokens < length - known) == (0, True)


def test_log_likelihoods_are_those_of_the_cpu(checkpoint, pictures):
    one = replace(request(pictures[0], "Which?"), continuations=Continuations((" red", " a green one"), " "))
    found, expected = (
        [value for value, _ in json.loads(ask(model, one)[0].text)]
        for model in (load(checkpoint("qwen3_vl")), reference(checkpoint("qwen3_vl")))
    )
    assert found == pytest.approx(expected, abs=0.01)


def test_a_batch_that_runs_out_of_memory_is_halved_and_only_a_huge_request_fails(checkpoint, device, caplog):
    def allocate(module, inputs):
        """Beyond 60 tokens, ask the device's own allocator for more than any has."""
        torch.empty(2**50 if inputs[0].numel() > 60 else 0, dtype=torch.uint8, device=device)

    model = load(checkpoint("llava"), cache_gb=0)
    model._engine.model.get_input_embeddings().register_forward_pre_hook(allocate)
    requests = [request(f"Count {number}") for number in range(8)]  # 24 tokens each.
    expected = ask(reference(checkpoint("llava")), *requests)
    assert ask(model, *requests) == expected
    assert [record.args for record in caplog.records if "out of memory" in record.message] == [(8, 4), (4, 2)]
    huge, small = ask(model, request("b" * 60), requests[0])
    assert (huge.error.startswith("This request alone ran out of memory"), small) == (True, expected[0])


def test_device_map_gives_the_replies_of_the_cpu(checkpoint, pictures):
    """With several GPUs, `balanced` puts some layers on each."""
    model, one = load(checkpoint("qwen3_vl"), device_map="balanced"), request(pictures[0], "What?")
    assert ask(model, one) == ask(reference(checkpoint("qwen3_vl")), one)
    assert devices_of(model) == {"cuda" if torch.cuda.is_available() else "cpu"}


def test_a_model_in_memory_keeps_its_device_and_the_random_state(checkpoint, workdir, device):
    folder = checkpoint("llava")
    network = AutoModelForImageTextToText.from_pretrained(folder).to(device).train()

    def next_random_number():
        return torch.rand(1, device=device).item()

    torch.manual_seed(0)
    expected = next_random_number()
    torch.manual_seed(0)
    settings = {"tasks": [write_task(workdir)], "gen_kwargs": "max_gen_toks=4,temperature=1", "output_path": None}
    results = simple_evaluate(network, processor=AutoProcessor.from_pretrained(folder), **settings)
    assert (results["summary"]["quiz"]["n"], results["failures"]) == (4, [])
    assert (network.device.type, network.training, next_random_number()) == (device, True, expected)


def test_two_ranks_give_the_replies_of_one_on_the_cpu(checkpoint, cli, workdir, device):
    """With one GPU, the ranks share it."""
    command = ["run", "--tasks", str(write_task(workdir)), "--gen_kwargs", "max_gen_toks=4", "--batch_size", "1"]
    command += ["--model_args", f"pretrained={checkpoint('llava')}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2", "--master_port", free_port()]
    done = subprocess.run([*torchrun, "-m", "harness", *command], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    for rank in range(2):
        place = f"cuda:{rank % torch.cuda.device_count()}" if device == "cuda" else "cpu"
        assert f" on {place}, with dtype" in done.stderr
    assert cli(*command, "--device", "cpu", "--output_path", "alone").status == 0
    assert saved_run(workdir / "results")[1] == saved_run(workdir / "alone")[1]
