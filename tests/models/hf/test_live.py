"""A model in memory: `simple_evaluate` on it, and the callback inside a real `Trainer`."""

import json
import random
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import harness
from harness.api import UsageError
from tests.models.hf.support import FAMILIES
from tests.support import quiz_rows, write_task

pytestmark = pytest.mark.hf


def load(folder):
    from transformers import AutoModelForImageTextToText, AutoProcessor

    return AutoModelForImageTextToText.from_pretrained(folder), AutoProcessor.from_pretrained(folder)


def with_lora(model):
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=2, target_modules=["q_proj", "v_proj"], lora_dropout=0.1, init_lora_weights=False)
    return get_peft_model(model, config)


@pytest.fixture
def task(workdir):
    PIL.Image.new("RGB", (64, 64), "red").save(workdir / "red.png")
    rows = [row | {"image": "red.png"} for row in quiz_rows(2)]
    whole = [{"name": "whole", "filter": [{"function": "take_first"}]}]
    short = {"max_gen_toks": 16, "stop_after": "(?s).{4}"}  # A reply that is cut off gets no score of its own.
    path = write_task(workdir, rows, doc_to_image="image", generation_kwargs=short, filter_list=whole)
    # A random model gets nothing right, so the score is one that changes with its replies.
    (workdir / "scores.py").write_text("def score(doc, replies): return {'bytes': sum(replies[0].encode()) / 1e4}")
    path.write_text(path.read_text() + "process_results: !function scores.score\nmetric_list: [{metric: bytes}]\n")
    return str(path)


def replies(results):
    assert not results["failures"]
    return [sample["resps"] for sample in results["samples"]["quiz"]]


def identity(model, processor):
    from harness.models.hf.live import LiveModel

    return LiveModel(model, processor).identity()


def state_of(model, processor):
    import torch

    def attributes(module):
        tables = {name: list(value.items()) for name, value in vars(module).items() if isinstance(value, dict)}
        return {name: id(value) for name, value in vars(module).items()}, {
            name: [(key, id(item)) for key, item in items] for name, items in tables.items()
        }

    return {
        "modules": [attributes(module) for module in model.modules()],
        "weights": [(w.requires_grad, w.dtype, w.device, w._version, w.grad is None) for w in model.parameters()],
        "configs": [model.config.to_dict(), model.generation_config.to_dict(), processor.to_json_string()],
        "tokenizer": [processor.tokenizer.padding_side, processor.tokenizer.backend_tokenizer.to_str()],
        "random": [random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()],
        "modes": [torch.is_grad_enabled(), torch.is_inference_mode_enabled()],
    }


@pytest.mark.parametrize(
    "family", [pytest.param(name, marks=[pytest.mark.slow] * (name != "qwen3_vl")) for name in FAMILIES]
)
def test_it_replies_as_its_checkpoint_does_and_is_left_as_found(checkpoint, task, family):
    model, processor = load(checkpoint(family))
    model.train().get_decoder().layers[0].eval().requires_grad_(False)
    before = state_of(model, processor)
    live = harness.simple_evaluate(model, tasks=task, processor=processor, batch_size=2)
    assert state_of(model, processor) == before
    assert replies(live) == replies(harness.simple_evaluate("hf", {"pretrained": str(checkpoint(family))}, task))


def test_it_is_left_as_found_after_an_error(checkpoint, task):
    import torch

    def interrupt(*_):
        random.random(), np.random.rand(), torch.rand(1)
        raise KeyboardInterrupt

    model, processor = load(checkpoint("qwen3_vl"))
    model.train().lm_head.register_forward_hook(interrupt)
    before = state_of(model, processor)
    with pytest.raises(KeyboardInterrupt):
        harness.simple_evaluate(model, tasks=task, processor=processor)
    assert state_of(model, processor) == before


@pytest.mark.slow
def test_the_journal_answers_only_for_the_same_weights(checkpoint, task, monkeypatch):
    from harness.models.hf.engine import HFEngine

    model, processor = load(checkpoint("llava"))
    arguments = {"pretrained": model, "processor": processor, "name": "mine"}  # As lm-eval takes it.
    first = harness.simple_evaluate("hf", arguments, task)
    with monkeypatch.context() as patch:
        patch.delattr(HFEngine, "start")
        assert replies(harness.simple_evaluate("hf", arguments, task)) == replies(first)
    model.lm_head.weight.data.neg_()  # Through `data`, which torch's own version counter misses.
    assert replies(harness.simple_evaluate("hf", arguments, task)) != replies(first)
    assert len(list(Path("results/mine").glob("results_*.json"))) == 3


@pytest.mark.slow
def test_a_hook_of_the_user_is_never_answered_from_the_journal(checkpoint, task):
    model, processor = load(checkpoint("llava"))
    signs = [1]
    model.lm_head.register_forward_hook(lambda module, inputs, output: output * signs[0])
    first = harness.simple_evaluate(model, tasks=task, processor=processor)
    signs[0] = -1
    assert replies(harness.simple_evaluate(model, tasks=task, processor=processor)) != replies(first)


@pytest.mark.slow
def test_the_identity_follows_all_that_changes_a_reply(checkpoint):
    model, processor = load(checkpoint("llava"))
    model = with_lora(model)
    seen = [identity(model, processor)]
    model.train()
    processor.tokenizer(["a", "bb"], padding=True)
    assert identity(model, processor) == seen[0]
    with model.disable_adapter():
        seen.append(identity(model, processor))
    layer = model.get_decoder().layers[1].self_attn.q_proj
    for change in (
        lambda: layer.lora_B["default"].weight.data[-1, -1].add_(1e-4),
        lambda: layer.set_scale("default", 2),
        lambda: model.get_decoder().rotary_emb.inv_freq.mul_(2),
        lambda: model.generation_config.update(repetition_penalty=2.0),
        lambda: setattr(processor, "chat_template", processor.chat_template + " "),
        lambda: setattr(processor.image_processor, "do_normalize", False),
        lambda: processor.tokenizer.add_tokens(["Question"]),
        model.bfloat16,
    ):
        change()
        seen.append(identity(model, processor))
    assert len({entry["weights_sha256"] for entry in seen}) == len(seen)


@pytest.mark.slow
def test_a_peft_model_replies_as_its_saved_adapter_does(checkpoint, task, workdir):
    model, processor = load(checkpoint("llava"))
    model = with_lora(model).train()
    model.save_pretrained(workdir / "adapter")
    before = state_of(model, processor)
    live = replies(harness.simple_evaluate(model, tasks=task, processor=processor))
    assert state_of(model, processor) == before
    assert live == replies(harness.simple_evaluate("hf", "pretrained=adapter", task))
    with model.disable_adapter():
        assert replies(harness.simple_evaluate(model, tasks=task, processor=processor)) != live


@pytest.mark.slow
def test_quantised_weights_are_left_as_found(checkpoint, task):
    import torch
    from transformers import AutoModelForImageTextToText

    from harness.models.hf.loading import _nf4

    folder, quantisation = checkpoint("llava"), _nf4(torch.bfloat16)
    model = with_lora(AutoModelForImageTextToText.from_pretrained(folder, quantization_config=quantisation)).train()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    replies(harness.simple_evaluate(model, tasks=task, processor=load(folder)[1]))
    assert all(torch.equal(tensor, before[name]) for name, tensor in model.state_dict().items())


def test_wrong_calls_say_what_to_do(checkpoint, task):
    model, processor = load(checkpoint("llava"))
    for given, arguments, message in [
        (model, {}, "needs its processor"),
        (model, {"processor": processor.tokenizer}, "needs its processor"),
        (model, {"processor": processor, "device": "cpu"}, "remove device"),
        (model, {"processor": processor, "model_args": "too_long=cut"}, "too_long"),
        (model.lm_head, {"processor": processor}, "isn't a transformers model"),
        ("hf", {"processor": processor}, "goes with a transformers model"),
        (processor, {}, "model is a LlavaProcessor"),
    ]:
        with pytest.raises(UsageError, match=message):
            harness.simple_evaluate(given, tasks=task, **arguments)
    with pytest.raises(UsageError, match="sharded or offloaded"):
        harness.simple_evaluate(model.to("meta"), tasks=task, processor=processor)


def new_trainer(folder, output, **arguments):
    import torch
    from transformers import Trainer, TrainingArguments, set_seed

    set_seed(0)
    model, processor = load(folder)
    tokens = torch.randint(200, (8, 12))
    data = [{"input_ids": row, "labels": row} for row in tokens]
    settings = {"max_steps": 4, "save_steps": 2, "logging_steps": 1, "per_device_train_batch_size": 2}
    settings |= {"learning_rate": 0.3, "lr_scheduler_type": "constant"}
    settings |= {"use_cpu": True, "disable_tqdm": True, "activation_checkpointing": True}
    return Trainer(
        with_lora(model),
        TrainingArguments(str(output), **settings | arguments),
        data_collator=torch.utils.data.default_collate,
        train_dataset=data,
        eval_dataset=data,
        processing_class=processor,
    )


def logged(trainer):
    return {entry["step"]: entry for entry in trainer.state.log_history if "eval_harness/quiz" in entry}


@pytest.mark.slow
def test_the_callback_logs_each_checkpoint_and_leaves_training_alone(checkpoint, task, workdir):
    import torch

    plain = new_trainer(checkpoint("qwen3_vl"), "plain")
    plain.train()
    trainer = new_trainer(checkpoint("qwen3_vl"), "run")
    sampled = {"gen_kwargs": "do_sample=true,temperature=0.05"}
    trainer.add_callback(harness.EvaluationCallback(trainer, tasks=task, **sampled))
    trainer.train()
    assert all(map(torch.equal, plain.model.parameters(), trainer.model.parameters()))
    assert list(logged(trainer)) == [2, 4]
    assert len({entry["eval_harness/quiz"] for entry in logged(trainer).values()}) == 2
    for step, entry in logged(trainer).items():
        saved = harness.simple_evaluate("hf", f"pretrained=run/checkpoint-{step}", task, **sampled)
        assert entry["eval_harness/quiz"] == entry["eval_harness/quiz/bytes"] == saved["summary"]["quiz"]["score"]
        (lines,) = workdir.glob(f"run/harness/run__checkpoint-{step}/samples_*")
        assert [json.loads(line)["resps"] for line in lines.read_bytes().splitlines()] == replies(saved)


@pytest.mark.slow
def test_a_score_can_choose_the_best_checkpoint(checkpoint, task):
    best = {"eval_strategy": "steps", "eval_steps": 2, "metric_for_best_model": "harness/quiz"}
    trainer = new_trainer(checkpoint("llava"), "run", load_best_model_at_end=True, bf16=True, **best)
    trainer.add_callback(harness.EvaluationCallback(trainer, tasks=task))
    trainer.train()
    assert trainer.state.best_metric == max(entry["eval_harness/quiz"] for entry in logged(trainer).values())
    assert len(list(Path("run/harness").glob("*/results_*"))) == 2


@pytest.mark.slow
def test_the_callback_fails_before_training_or_not_at_all(checkpoint, task, workdir, caplog):
    trainer = new_trainer(checkpoint("llava"), "run")
    with pytest.raises(UsageError, match="Did you mean 'limit'"):
        harness.EvaluationCallback(trainer, tasks=task, limt=1)
    trainer.add_callback(harness.EvaluationCallback(trainer, tasks="no_such_task"))
    with pytest.raises(UsageError, match="Unknown task"):
        trainer.train()
    assert trainer.state.global_step == 0

    (workdir / "taken").touch()
    trainer = new_trainer(checkpoint("llava"), "run")
    trainer.add_callback(harness.EvaluationCallback(trainer, tasks=task, output_path="taken"))
    trainer.train()
    assert (trainer.state.global_step, logged(trainer)) == (4, {})
    assert "Step 2 has no scores. Can't write to" in caplog.text
