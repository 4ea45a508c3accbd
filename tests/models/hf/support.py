"""Asking a model, and looking at what reached it."""

import json
import shutil
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

from harness.api import Message, Request, Text
from harness.models.hf.model import HFModel

FAMILIES = ["molmo2", "qwen3_vl", "perception_lm", "glm46v", "smolvlm", "internvl", "llava"]


def load(folder, **arguments):
    return HFModel(pretrained=str(folder), **arguments)


def plain(model):
    """The same loaded weights without the caches, so that pixels reach `generate`, and it writes the replies."""
    uncached = copy(model)
    uncached._engine = replace(model._engine, caches=None)
    vars(uncached).pop("_batcher", None)
    return uncached


def request(*parts, before=(), seed=0, **settings):
    message = Message("user", tuple(Text(part) if isinstance(part, str) else part for part in parts))
    defaults = {"max_gen_toks": 8, "until": [], "do_sample": False}
    return Request(messages=(*before, message), generation_kwargs=defaults | settings, seed=seed)


def ask(model, *requests):
    return [reply for _, reply in sorted(model.generate(requests))]


@contextmanager
def spying(model):
    """Gives the arguments of each call that reaches transformers' `generate`, with the logits of its `steps`."""
    network, calls = model._engine.model, []
    generate = network.generate

    def spy(**arguments):
        steps = []
        arguments["logits_processor"].insert(0, lambda _, scores: steps.append(scores.clone()) or scores)
        output = generate(**arguments)
        calls.append(arguments | {"steps": steps})
        return output

    network.generate = spy
    try:
        yield calls
    finally:
        network.generate = generate


def call_for(model, one):
    with spying(model) as calls:
        (reply,) = ask(model, one)
    assert reply.error is None, reply.error
    return calls[0] | {"logits": calls[0]["steps"][0]}


def prompt_for(model, one):
    return model._engine.encoder.processor.decode(call_for(model, one)["input_ids"][0])


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def with_context(folder, tokens, target):
    shutil.copytree(folder, target)
    edit_json(target / "config.json", lambda config: config["text_config"].update(max_position_embeddings=tokens))
    return target
