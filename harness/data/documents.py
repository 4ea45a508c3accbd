"""A task's documents after `process_docs`, `explode`, `doc_filter` and `derived_columns`, and its few-shot pool."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.source import Doc, RendererVersion, Source
from harness.config.fewshot import example_config, named_split
from harness.config.functions import Function, as_plain, errors_at, load_function
from harness.config.node import ConfigNode, KeyPath
from harness.config.task import TaskConfig, Trait, keys_with
from harness.config.templates import TemplateError, as_list, evaluate
from harness.data.dataset import DatasetSource
from harness.data.downloads import locate
from harness.data.local_files import Table, scored_split
from harness.data.media_library import MediaLibrary
from harness.media.embedded import base64_file
from harness.utils.errors import unknown_name
from harness.utils.sequences import LazySequence

logger = logging.getLogger(__name__)


class Rows(LazySequence[Doc]):
    """A source as a sequence. A document is read only when it is asked for, since that may unpack its media."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.doc, len(source))


class _CustomDataset(Source):
    """The documents of `custom_dataset`. As in lm-eval, its function gets `metadata` and `dataset_kwargs`."""

    def __init__(self, config: TaskConfig) -> None:
        spec, split = config.spec, scored_split(config)
        self._folder = spec.place("custom_dataset").folder
        self.library = None if config.media is None else MediaLibrary(config)
        with errors_at(spec, ("custom_dataset",)):
            load = load_function(spec, ("custom_dataset",))
            splits = load(**config.metadata, **(config.dataset_kwargs or {}))
            if split.name not in splits:
                raise spec.error([split.key], unknown_name("split", split.name, splits))
            self._docs: list[Doc] = [as_plain(doc) for doc in splits[split.name]]

    def __len__(self) -> int:
        return len(self._docs)

    def doc(self, index: int) -> Doc:
        return self._docs[index]

    def locate(self, doc: Doc, value: Any) -> Path:
        return base64_file(str(value)) or locate(self.library, self._folder, str(value))


class _Prepared(Source):
    """A source with its documents changed. `check` takes the original indices, so call it on `unwrapped`."""

    def __init__(self, config: TaskConfig, source: Source) -> None:
        self._config, self._spec, self.source = config, config.spec, source
        self.generates_media, self.has_animations = source.generates_media, source.has_animations
        self._docs = _processed(config.spec, Rows(source)) if config.process_docs else Rows(source)
        self._rows: Sequence[int] = range(len(self._docs))
        """For each document, the row that it came from."""
        if config.explode is not None:
            exploded = [(row, item) for row, doc in enumerate(self._docs) for item in self._exploded(doc, row)]
            self._rows, self._docs = [row for row, _ in exploded], Table(doc for _, doc in exploded)
        if config.doc_filter is not None:
            kept = {index: doc for index, doc in enumerate(self._docs) if self._is_kept(doc, self._rows[index])}
            if len(kept) == len(self._docs) > 1:
                problem = (
                    "This filter keeps every document. Check the types: 1 is not '1', and a CSV file's true is 'true'."
                )
                logger.warning(config.spec.describe(["doc_filter"], problem))
            self._rows, self._docs = [self._rows[index] for index in kept], list(kept.values())

    def __len__(self) -> int:
        return len(self._docs)

    def doc(self, index: int) -> Doc:
        doc = dict(self._docs[index])
        for column in self._config.derived_columns:
            doc[column] = self._evaluate(("derived_columns", column), doc)
        return doc

    def locate(self, doc: Doc, value: Any) -> Path:
        return Path(self.source.locate(doc, value))

    def check_renderer(self, docs: Sequence[Doc]) -> None:
        self.source.check_renderer(docs)

    def renderer_version(self) -> RendererVersion | None:
        return self.source.renderer_version()

    def media_names(self, doc: Doc) -> Sequence[str]:
        return self.source.media_names(doc)

    def metadata_files(self, docs: Sequence[Doc], questions: Sequence[str | None]) -> Mapping[str, Any]:
        return self.source.metadata_files(docs, questions)

    def animations(self, doc: Doc, details: Mapping[str, Any]) -> Mapping[str, Path]:
        return self.source.animations(doc, details)

    def source_indices(self, doc_ids: Iterable[int]) -> Sequence[int]:
        if self._config.process_docs:
            return range(len(self.source))
        return [self._rows[doc_id] for doc_id in doc_ids]

    def _exploded(self, doc: Doc, row: int) -> Iterator[Doc]:
        """An object's keys take the list's place, and win over the row's columns. Any other item keeps its name."""
        column = str(self._config.explode)
        if column not in doc:
            raise self._spec.error(["explode"], unknown_name("column", column, doc))
        items = [] if doc[column] is None else as_list(doc[column])
        if items is None or (isinstance(doc[column], Mapping) and not all(isinstance(x, Mapping) for x in items)):
            raise self._spec.error(["explode"], f"Expected a list, not {doc[column]!r}. Correct it. (row {row + 1})")
        others = {name: value for name, value in doc.items() if name != column}
        return ({**others, **(item if isinstance(item, Mapping) else {column: item})} for item in items)

    def _is_kept(self, doc: Doc, index: int) -> bool:
        # Any text would count as true, "false" included.
        if not isinstance(verdict := self._evaluate(("doc_filter",), doc, f" (row {index + 1})"), bool):
            problem = f"Expected true or false, not {verdict!r}."
            raise self._spec.error(["doc_filter"], f"{problem} Use a comparison, as in \"{{{{ kind == 'count' }}}}\".")
        return verdict

    def _evaluate(self, path: KeyPath, doc: Doc, where: str = "") -> Any:
        try:
            return evaluate(self._spec.get(path), doc)
        except TemplateError as error:
            raise self._spec.error(path, f"{error}{where}") from error


def load_dataset(config: TaskConfig) -> Source:
    """Load and prepare the scored split of a task's `dataset_path` or `custom_dataset`."""
    return prepared(config, _CustomDataset(config) if config.custom_dataset else DatasetSource(config))


def prepared(config: TaskConfig, source: Source) -> Source:
    """Apply the task's `process_docs`, `explode`, `doc_filter` and `derived_columns` to a source."""
    return source if config.spec.data.keys().isdisjoint(keys_with(Trait.PREPARES)) else _Prepared(config, source)


def unwrapped(source: Source) -> Source:
    """Return the source that was given to `prepared`, with its own class, attributes and checks."""
    return source.source if isinstance(source, _Prepared) else source


def source_indices(source: Source, doc_ids: Sequence[int]) -> Sequence[int]:
    """Find these documents in `unwrapped(source)`. `process_docs` may use any of them, so with it all are given."""
    return source.source_indices(doc_ids) if isinstance(source, _Prepared) else doc_ids


def example_pool(config: TaskConfig, scored: Source) -> Sequence[Doc]:
    """Load the documents that few-shot examples are drawn from.

    As in lm-eval, they are the first there is of: the named split, `samples`, the training split, the validation
    split, and the `scored` documents.
    """
    spec, fewshot, path = config.spec, config.fewshot_config, ("fewshot_config", "samples")
    if named_split(config):
        place: KeyPath = ("fewshot_config", "split") if fewshot.get("split") else ("fewshot_split",)
    elif isinstance(samples := spec.get(path), Function):
        with errors_at(spec, path):
            return [as_plain(doc) for doc in load_function(spec, path)()]
    elif samples is not None:
        return list(samples)
    else:
        place = next(((key,) for key in ("training_split", "validation_split") if spec.data.get(key)), ())
    if not place or (spec.get(place) == config.test_split and not fewshot.get("process_docs")):
        return Rows(scored)
    if config.doc_source is not None:
        raise spec.error(
            place,
            "A doc_source has no splits. Remove this key: the few-shot examples then come from its other documents.",
        )
    own = example_config(config).spec.replace(("test_split",), spec.get(place), spec.place(*place))
    return Rows(load_dataset(TaskConfig.from_spec(own)))


def _processed(spec: ConfigNode, docs: Sequence[Doc]) -> Sequence[Doc]:
    import datasets

    datasets.disable_progress_bars()
    with errors_at(spec, ("process_docs",)):
        process = load_function(spec, ("process_docs",))
        return [as_plain(doc) for doc in process(datasets.Dataset.from_list(list(docs)))]
