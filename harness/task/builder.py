"""Building the parts of a task from its settings, and collecting every issue on the way."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from harness.api.compat import adapted
from harness.api.registry import Registry
from harness.config.catalog import SWEEP_KEYS, check_point
from harness.config.functions import Function, errors_at, load_function
from harness.config.lm_eval_compat import without_nulls
from harness.config.lmms_eval import refuse_lmms_eval_keys
from harness.config.node import ConfigError, ConfigNode, Issue, KeyPath, issues_of, texts_in
from harness.config.overrides import Overrides
from harness.config.schema import check_parameters, check_schema, schema_problems
from harness.config.task import TaskConfig, Trait, is_template, keys_with
from harness.config.templates import compile_template
from harness.scoring.filters import Pipeline, build_pipelines, build_step
from harness.scoring.metrics import CIRCULAR
from harness.utils.errors import UsageError

_Part = TypeVar("_Part")


class TaskBuilder:
    """Builds each part of a task from its own keys, so that a wrong key doesn't hide the issues of another.

    A key that has an issue is *broken*. It is left out from then on, so that one mistake is reported once.
    """

    def __init__(self, written: ConfigNode, overrides: Overrides) -> None:
        refuse_lmms_eval_keys(written)
        _refuse_bare_functions(written)
        self.issues: list[Issue] = []
        self._broken: list[KeyPath] = []
        self.spec = given = without_nulls(_with_overrides(written, overrides))
        """All the settings, with misspelt keys corrected so that their values are checked too."""
        self._check_schema()
        with self.collect():  # A point of a sweep is named after the key as it was given, right or wrong.
            check_point(given.without(*self._broken_among(["metadata", *SWEEP_KEYS])))
        self.check_templates([*keys_with(Trait.TEMPLATE), "filter_list", "metric_list"])

    @contextmanager
    def collect(self, *path: str | int) -> Iterator[None]:
        """Keep the issues of a `UsageError` and go on. They break the key at `path`, or else the keys they name."""
        try:
            yield
        except UsageError as error:
            self.issues += issues_of(error)
            self._broken += [path or issue.path for issue in issues_of(error)]

    def is_sound(self, *path: str | int) -> bool:
        """Tell whether nothing at, above or below `path` is broken."""
        return not any(broken and broken[: len(path)] == path[: len(broken)] for broken in self._broken)

    def sound_config(self) -> TaskConfig:
        """Return the settings without the broken keys."""
        return TaskConfig.from_spec(self.spec.without(*self._broken_among(self.spec.data)))

    @property
    def can_load_documents(self) -> bool:
        data = self.spec.data
        has_split = "doc_source" in data or data.get("test_split") or data.get("validation_split")
        has_one_source = len(data.keys() & keys_with(Trait.SOURCE)) == 1
        broken = self._broken_among(keys_with(Trait.SOURCE, Trait.SOURCE_OPTION, Trait.PREPARES))
        return bool(has_split and has_one_source and not broken)

    @property
    def can_read_options(self) -> bool:
        is_missing = "choices" in self.spec.data and "doc_to_choice" not in self.spec.data
        return not (is_missing or self._broken_among(["doc_to_choice", "choices"]))

    @property
    def can_read_targets(self) -> bool:
        are_used = "doc_to_target" in self.spec.data and "process_results" not in self.spec.data
        return are_used and self.is_sound("doc_to_target") and self.can_read_options

    def check_templates(self, keys: Collection[str]) -> None:
        """Compile the templates under these keys."""
        for path, text in texts_in(self.spec.data):
            if path[0] in keys and is_template(path) and self.is_sound(*path):
                self._placed(path, partial(compile_template, text))

    def look_up(self, path: KeyPath, registry: Registry) -> Any:
        """Find what the name at `path` stands for. None if there is no such name, or it is wrong."""
        name = self.spec.get(path)
        if isinstance(name, Function) and registry.base and self.is_sound(*path):
            return adapted(load_function(self.spec, path), registry.base)
        return self._placed(path, partial(registry.get, name)) if name is not None and self.is_sound(*path) else None

    def registered_class(self, key: str, registry: Registry) -> Any:
        """Find the class that `key` names by its `type` or as a `!function`. Check that the other entries suit it."""
        cls = self.look_up((key, "type"), registry)
        if cls is not None and self.is_sound(key):
            with self.collect(key), errors_at(self.spec, (key, "type")):
                if self.spec.get((key, "type")) in registry.built_in:
                    check_schema(self.spec.at(key).without("type"), cls.schema)
                else:
                    check_parameters(self.spec.at(key).without("type"), cls, leading=1)
        return cls

    def pipelines(self) -> list[Pipeline]:
        """Build the pipelines of `filter_list`. Empty if it is broken."""
        config = TaskConfig.from_spec(self._with_sound_repeats())
        steps = [step for pipeline in self._entries("filter_list") for step in self._entries(*pipeline, "filter")]
        built = self._build_list("filter_list", steps, partial(build_pipelines, config), partial(build_step, config))
        return built or []

    def metrics(self, build: Callable[[TaskConfig], _Part]) -> _Part | None:
        """Call `build`, which reads `metric_list`. None if that is broken."""
        spec, entries = self._with_sound_repeats(), self._entries("metric_list")
        others = [entry for entry in entries if spec.get((*entry, "metric")) != CIRCULAR]  # It can't stand alone.
        if not self.is_sound("choices"):
            spec = spec.replace(("choices",), {"rotate": others != entries}, spec.place("choices"))

        def build_alone(path: KeyPath) -> None:
            first = ("metric_list", 0)
            alone = spec.replace(("metric_list",), [spec.get(path)], spec.place(*path))
            places = {(*first, *keys): place for keys, place in spec.at(*path).places.items()}
            try:
                build(TaskConfig.from_spec(ConfigNode(alone.data, {**alone.places, **places})))
            except ConfigError as error:
                moved = (replace(issue, path=path) if issue.path == first else issue for issue in error.issues)
                raise ConfigError(*moved) from error

        return self._build_list("metric_list", others, lambda: build(TaskConfig.from_spec(spec)), build_alone)

    def _with_sound_repeats(self) -> ConfigNode:
        """A broken `repeats` counts as the most there can be, so that no `k` is blamed for it."""
        return self.spec if self.is_sound("repeats") else self.spec.replace(("repeats",), 1000, self.spec.place())

    def _build_list(
        self, key: str, entries: list[KeyPath], build: Callable[[], _Part], build_alone: Callable[[KeyPath], object]
    ) -> _Part | None:
        """Build a whole list. If that fails, try each of its entries alone, to find the issues of all."""
        entries = [path for path in entries if self.is_sound(*path)]
        if self.is_sound(key):
            with self.collect(key):
                return build()
        for path in entries:
            with self.collect(*path):
                build_alone(path)
        return None

    def _check_schema(self) -> None:
        problems = schema_problems(self.spec, "task")
        while typo := next((problem for problem in problems if problem.meant), None):
            self.issues.append(self.spec.issue(typo.path, typo.text))
            self.spec = without_nulls(self.spec.renamed(typo.path, str(typo.meant)))
            problems = schema_problems(self.spec, "task")
        for problem in problems:
            # A problem of the whole file has no line of its own, so it takes that of a key.
            keys = [key for key in (*problem.keys, "task", *self.spec.data) if key in self.spec.data]
            self.issues.append(Issue(problem.text, self.spec.place(*(problem.path or keys[:1])), problem.path))
            self._broken.append(problem.path)

    def _placed(self, path: KeyPath, call: Callable[[], object]) -> Any:
        """Call a function whose errors have no place, and report them at `path`."""
        try:
            return call()
        except UsageError as error:
            self.issues.append(self.spec.issue(path, str(error)))
            self._broken.append(path)
            return None

    def _broken_among(self, keys: Collection[str]) -> list[str]:
        return [key for key in keys if not self.is_sound(key)]

    def _entries(self, *path: str | int) -> list[KeyPath]:
        items = self.spec.get(path)
        return [(*path, index) for index in range(len(items))] if isinstance(items, list) else []


def _refuse_bare_functions(spec: ConfigNode) -> None:
    bare = {key: named for key in ("doc_source", "environment") if isinstance(named := spec.data.get(key), Function)}
    if bare:
        raise ConfigError(*(spec.issue([key], f"Write `{key}: {{type: {named}}}`.") for key, named in bare.items()))


def _with_overrides(spec: ConfigNode, overrides: Overrides) -> ConfigNode:
    """A prompt variant can be applied only to a file that fits the schema. Any other file is checked without it."""
    try:
        return overrides.apply(spec)
    except UsageError:
        without_variant = replace(overrides, prompt=None).apply(spec)
        if schema_problems(without_nulls(without_variant), "task"):
            return without_variant
        raise
