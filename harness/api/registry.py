"""The registries, which map names to import paths, so that nothing is imported until it is used.

Each has an entry-point group. Another package adds names to it in its own metadata. A package in `harness/suites`
lists the same groups in its `ENTRY_POINTS`, so that adding or deleting a suite needs no reinstall.
"""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from pkgutil import iter_modules, resolve_name
from typing import Any

from harness.api.compat import adapted
from harness.api.environment import Environment
from harness.api.source import Source
from harness.utils.errors import UsageError, unknown_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Registry:
    """The classes or functions of one kind, by the names that YAML files and flags use."""

    kind: str
    entry_point_group: str
    core: Mapping[str, str] = field(default_factory=dict)
    """The entries that belong to no suite."""
    base: type | None = None
    """The class whose members every entry has. Those of other packages are adapted to it."""
    newer: Collection[str] = ()
    """Built-in names that an earlier release left free. A package that has one of them keeps it."""

    @cached_property
    def replaced(self) -> frozenset[str]:
        """The `newer` names that stand for another package's entry."""
        plugins = {plugin.name: plugin.value for plugin in self._plugins if plugin.name in self.newer}
        for name, path in plugins.items():
            logger.warning("The %s %r is %s, not harness's own. To use ours, rename that one.", self.kind, name, path)
        return frozenset(plugins)

    @cached_property
    def built_in(self) -> dict[str, str]:
        """The import path of each entry that ships with harness, by name."""
        tables = [self.core, *(suite.get(self.entry_point_group, {}) for suite in _suite_entry_points())]
        return dict(sorted(entry for table in tables for entry in table.items() if entry[0] not in self.replaced))

    def names(self) -> list[str]:
        """The built-in names, then those of other packages."""
        return [*self.built_in, *sorted({plugin.name for plugin in self._plugins} - self.built_in.keys())]

    def get(self, name: str) -> Any:
        """Import an entry. Only a `newer` built-in name can be taken over."""
        if name in self.built_in:
            return resolve_name(self.built_in[name])
        plugins = {plugin.value: plugin for plugin in self._plugins if plugin.name == name}
        if not plugins:
            raise UsageError(unknown_name(self.kind, name, self.names()))
        if len(plugins) > 1:
            raise UsageError(f"The {self.kind} {name!r} is both {' and '.join(plugins)}. Uninstall one of them.")
        (plugin,) = plugins.values()
        try:
            return adapted(plugin.load(), self.base) if self.base else plugin.load()
        except Exception as error:  # Importing another package can raise anything.
            raise UsageError(f"The {self.kind} {name!r} can't be loaded from {plugin.value}: {error!r}") from error

    @cached_property
    def _plugins(self) -> list[EntryPoint]:
        return list(entry_points(group=self.entry_point_group))


@cache
def _suite_entry_points() -> list[Mapping[str, Mapping[str, str]]]:
    suites = resolve_name("harness.suites")
    return [resolve_name(f"{suites.__name__}.{suite.name}:ENTRY_POINTS") for suite in iter_modules(suites.__path__)]


MODELS = Registry(
    "model",
    "harness.models",
    {
        "anthropic": "harness.models.api.anthropic_model:AnthropicModel",
        "gemini": "harness.models.api.gemini_model:GeminiModel",
        "hf": "harness.models.hf.model:HFModel",
        "human": "harness.web.play.human:BrowserPerson",
        "naive": "harness.models:NaiveBaseline",
        "openai": "harness.models.api.openai_model:OpenAIModel",
        "oracle": "harness.models:OracleBaseline",
        "random": "harness.models:RandomBaseline",
    },
    newer=["naive"],
)
SOURCES = Registry(
    "doc_source type", "harness.sources", {"seeds": "harness.data.seeds:SeedSource"}, base=Source, newer=["seeds"]
)
ENVIRONMENTS = Registry(
    "environment type",
    "harness.environments",
    {"gymnasium": "harness.task.gym:GymnasiumEnvironment"},
    base=Environment,
    newer=["gymnasium"],
)
GAMES = Registry("game", "harness.games")
FILTERS = Registry(
    "filter",
    "harness.filters",
    {
        "choice": "harness.scoring.filters:ChoiceFilter",
        "integers": "harness.scoring.numbers:IntegersFilter",
        "json": "harness.scoring.json_answers:JsonFilter",
        "letters": "harness.scoring.text_answers:LettersFilter",
        "number": "harness.scoring.numbers:NumberFilter",
        "point": "harness.scoring.points:PointFilter",
        "span": "harness.scoring.spans:SpanFilter",
    },
    newer=["letters", "point", "span"],
)
"""lm-eval's filters come beside these."""
METRICS = Registry(
    "metric",
    "harness.metrics",
    {
        "anls": "harness.scoring.text_answers:anls",
        "exact_match": "harness.config.lm_eval_compat:exact_match",
        "iou": "harness.scoring.spans:iou",
        "item_match": "harness.scoring.numbers:item_match",
        "json_match": "harness.scoring.json_answers:json_match",
        "mean_relative_accuracy": "harness.scoring.numbers:mean_relative_accuracy",
        "number_match": "harness.scoring.numbers:number_match",
        "open_match": "harness.scoring.text_answers:open_match",
        "point_in_box": "harness.scoring.regions:PointInBox",
        "point_in_mask": "harness.scoring.regions:PointInMask",
    },
    newer=["anls", "iou", "mean_relative_accuracy", "open_match", "point_in_box", "point_in_mask"],
)
ANALYSES = Registry("analysis", "harness.analyses")
EXPORTERS = Registry(
    "export format",
    "harness.exporters",
    {"eee": "harness.results.every_eval_ever:export", "sft": "harness.envs.sft:export"},
    newer=["sft"],
)
"""Functions for `harness export --format NAME`. The tables of scores come beside these."""
LOGGERS = Registry("logger", "harness.loggers", {"wandb": "harness.results.wandb_logger:WandbLogger"})
"""Subclasses of `Logger`, for `--logger NAME`."""
RESULT_READERS = Registry("result reader", "harness.result_readers")
"""Readers of other tools' result files, for `harness score`."""
CONFIG_READERS = Registry("config reader", "harness.config_readers")
"""Readers of other tools' experiment files, for `--config`."""
SCREENS = Registry("screen", "harness.screens")
"""The pages on which a person plays an environment."""
VIEWS = Registry("view", "harness.views")
"""What the viewer shows for a benchmark: its charts, its published scores and its panels beside a sample."""
REFEREES = Registry("referee", "harness.referees")
"""How `harness tournament` seats and scores an environment. This one is internal."""
DEMONSTRATORS = Registry("demonstrator", "harness.demonstrators")
"""The players whose replies `--format sft` writes in place of the oracle's. This one is internal."""
