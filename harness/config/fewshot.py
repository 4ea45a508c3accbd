"""Few-shot examples: how they are drawn and how their texts are joined. Both are as in lm-eval."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random

from harness.api.source import Doc, Source
from harness.config.fields import MEDIA_KEYS, Fields
from harness.config.task import DEFAULT_FEWSHOT_SEED, TaskConfig, declared_keys
from harness.utils.errors import UsageError


def example_config(config: TaskConfig) -> TaskConfig:
    """Give the task as its examples see it: `fewshot_config` replaces its keys, and options keep their order."""
    spec, task_keys = config.spec, declared_keys(TaskConfig)
    for key, value in config.fewshot_config.items():
        if key in task_keys and value is not None:
            spec = spec.replace((key,), value, spec.place("fewshot_config", key))
    if config.choices and config.choices.get("rotate"):
        spec = spec.replace(("choices", "rotate"), False, spec.place("choices"))
    return TaskConfig.from_spec(spec)


def joined(first: str, between: str, second: str) -> str:
    """Join two texts with `between`, unless one is empty or there is already a space where they meet."""
    is_needed = first and second and not (first[-1].isspace() or second[0].isspace())
    return first + (between if is_needed else "") + second


def named_split(config: TaskConfig) -> str | None:
    """Give the split that the task names for its examples, if it names one."""
    return config.fewshot_config.get("split", config.fewshot_split)


class FewshotSampler:
    """Draws the same few-shot examples for each document as lm-eval does.

    lm-eval draws for all documents in order from one generator, so the earlier draws are made first, and kept.
    """

    def __init__(self, config: TaskConfig, pool: Sequence[Doc], docs: Source) -> None:
        self._config, self._pool, self._docs = config, pool, docs
        self._count = config.num_fewshot or 0
        self._takes_first = config.fewshot_config.get("sampler") == "first_n"
        self._rng = Random(config.fewshot_config.get("seed", DEFAULT_FEWSHOT_SEED))
        self._draws_spare = named_split(config) == config.test_split
        self._drawn: list[list[int]] = []

    def examples(self, doc_id: int) -> list[Doc]:
        """Give the examples that go before a document. They never include the document itself."""
        if self._takes_first:
            return [self._pool[index] for index in self._others(range(len(self._pool)), doc_id)]
        while len(self._drawn) <= doc_id:
            self._drawn.append(self._draw(len(self._drawn)))
        return [self._pool[index] for index in self._drawn[doc_id]]

    def _draw(self, doc_id: int) -> list[int]:
        everything, doc = range(len(self._pool)), self._docs.doc(doc_id)
        drawn = self._rng.sample(everything, min(self._count + self._draws_spare, len(everything)))
        kept = [index for index in drawn if not self._is_own(index, doc)][: self._count]
        if len(kept) == self._count:
            return kept
        if self._draws_spare:
            others = [index for index in everything if not self._is_own(index, doc)]
            return self._others(self._rng.sample(others, min(self._count, len(others))), doc_id)
        # Here lm-eval would show the question's own answer. A generator of its own leaves later draws as they are.
        rest = [index for index in Random(doc_id).sample(everything, len(everything)) if index not in drawn]
        return self._others([*kept, *rest], doc_id)

    def _others(self, indices: Sequence[int], doc_id: int) -> list[int]:
        """Take as many of `indices` as are needed, leaving out the question itself."""
        doc, found = self._docs.doc(doc_id), []
        for index in indices:
            if not self._is_own(index, doc):
                found.append(index)
            if len(found) == self._count:
                return found
        raise self._config.spec.error(
            ["num_fewshot"], f"There are only {len(found)} examples to draw from. Lower num_fewshot."
        )

    def _is_own(self, index: int, doc: Doc) -> bool:
        """Whether the example is the question, even under another id or with other columns."""
        example = self._pool[index]
        if self._config.doc_source is None:  # A generator's media aren't told apart by their names.
            with suppress(UsageError):  # An example may have columns, and a template, of its own.
                return example == doc or self._asked(example) == self._asked(doc)
        return example == doc

    def _asked(self, doc: Doc) -> object:
        fields = Fields(self._config)
        media = [fields.media(key, doc) for key in MEDIA_KEYS]
        return fields.text(doc), fields.choices(doc), media
