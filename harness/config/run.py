"""The settings of a run, checked. The command line, `--config` and `simple_evaluate` all come through here."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike, fspath
from typing import Any, Literal, Self

from harness.api.model import HUMAN, Baseline, Model, Person
from harness.api.registry import MODELS
from harness.config.arguments import parse_arguments
from harness.config.catalog import YAML_SUFFIXES, Catalog
from harness.config.node import ConfigNode, KeyPath, Place, listed
from harness.config.overrides import Overrides
from harness.config.presets import Preset, load_preset_file, load_presets
from harness.config.prompt_file import PromptFile
from harness.config.schema import check_parameters, check_schema
from harness.config.selection import Selection, select
from harness.utils.errors import UsageError, unknown_name
from harness.utils.files import user_path
from harness.utils.hashing import replicate_seed

_ALWAYS_SAVED = ("model", "seed", "on_refusal", "output_path", "fresh")
KEY_VALUE_FLAGS = ("model_args", "gen_kwargs", "video_args")
STUDY_KEYS = ("models", "replicates")
LOGGER_SETTINGS = ("wandb_args", "wandb_config_args", "loggers")
"""These change no result and may hold a service's key, so they aren't saved."""
NAMING_ARGUMENTS = ("pretrained", "model")

KeyValues = Mapping[str, Any]
"""Settings whose keys the user chooses."""


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """The checked settings of a run. Build one with `check`. `schemas/run.schema.json` describes each field."""

    tasks: str | Sequence[str | KeyValues] = ()
    model: str = "hf"
    model_args: KeyValues = field(default_factory=dict)
    limit: float | None = None
    batch_size: int | str | None = None
    device: str | None = None
    gen_kwargs: KeyValues = field(default_factory=dict)
    video_args: KeyValues = field(default_factory=dict)
    num_fewshot: int | None = None
    prompt: str | None = None
    set: KeyValues | None = None
    max_cost: float | None = None
    seed: int = 0
    on_refusal: Literal["fail", "wrong"] = "fail"
    include_path: str | Sequence[str] | None = None
    output_path: str | None = "results"
    log_samples: bool = True
    fresh: bool = False
    batch_api: bool = False
    dry_run: bool = False
    label: str | None = None
    replicate: int = 0
    wandb_args: str | KeyValues | None = None
    wandb_config_args: str | KeyValues | None = None
    loggers: Mapping[str, str | KeyValues | None] | None = None
    host: str | None = None
    port: int | None = None

    values: KeyValues = field(default_factory=dict)
    """The same settings as the results file holds them: those that were given, and the main defaults."""
    instance: Model | None = None
    """A model object, which stands in for `model` and `model_args`."""

    @classmethod
    def check(cls, given: Mapping[str, object], config: ConfigNode | None = None) -> Self:
        """Check settings against the schema. `given` replaces what the `config` file says."""
        node = given_node(given).over(config) if config else given_node(given)
        check_schema(node, "run")
        for key in node.data.keys() & STUDY_KEYS:
            raise node.error([key], "This key defines a study, which only `harness run` can run. Remove the key.")
        values = {name: getattr(cls, name) for name in _ALWAYS_SAVED} | node.data
        values |= {name: parse_arguments(values.get(name), f"--{name}") for name in KEY_VALUE_FLAGS}
        return cls(**values, values=values)

    @cached_property
    def preset(self) -> Preset:
        """The preset that `--model` names. A wrapper's own name gives a preset that sets nothing."""
        name = self.model
        if self.instance is not None or name in MODELS.built_in:
            return Preset(name=name, model=name)
        if name.lower().endswith(YAML_SUFFIXES):
            return load_preset_file(name)
        known = {other: Preset(name=other, model=other) for other in MODELS.names()} | dict(load_presets())
        for candidate, preset in known.items():
            if candidate.lower() == name.lower():
                return preset
        raise UsageError(f"{unknown_name('model', name, known)} `harness ls models` lists them all.")

    @property
    def run_seed(self) -> int:
        """The seed of the episodes and of sampling: `seed` itself in replicate 0, and a derived one in the others."""
        return replicate_seed(self.seed, self.replicate)

    @property
    def overrides(self) -> Overrides:
        """The changes that these settings make to every task."""
        return replace(
            self._prompt_overrides,
            preset_kwargs=self.preset.generation_kwargs,
            assignments=self.set or {},
            video_args=self.video_args,
            gen_kwargs=self.gen_kwargs,
            num_fewshot=self.num_fewshot,
            replicate=self.replicate,
        )

    @cached_property
    def _prompt_overrides(self) -> Overrides:
        if self.prompt is None or not self.prompt.lower().endswith(YAML_SUFFIXES):
            return Overrides(prompt=self.prompt)
        file = PromptFile.load(user_path(self.prompt), Catalog.load(listed(self.include_path or [])))
        return Overrides(prompt=file.name, prompt_file=file)

    @property
    def model_name(self) -> str:
        """The name under which the results are saved."""
        if self.preset.model == HUMAN:
            return Person({**self.preset.model_args, **self.model_args}.get("participant")).name
        return str(next(filter(None, map(self.model_args.get, NAMING_ARGUMENTS)), self.preset.name))

    @property
    def all_loggers(self) -> dict[str, KeyValues]:
        """The arguments of each logger, by its name. `--wandb_args` is lm-eval's way to say `--logger wandb`."""
        named = {name: parse_arguments(given, f"--logger {name}") for name, given in (self.loggers or {}).items()}
        if self.wandb_args is not None:
            named["wandb"] = named.get("wandb", {}) | parse_arguments(self.wandb_args, "--wandb_args")
        if config := parse_arguments(self.wandb_config_args, "--wandb_config_args"):
            if "wandb" not in named:
                raise UsageError("--wandb_config_args logs nothing by itself. Add --wandb_args project=NAME.")
            named["wandb"]["config"] = config
        return dict(named)

    def select(self) -> Selection:
        """Find the tasks and groups that `tasks` names."""
        selection = select(listed(self.tasks or []), listed(self.include_path or []))
        self._prompt_overrides.check_prompt(selection.tasks.values())
        return selection

    def create_model(self) -> Model | Baseline:
        """Build the model. This is quick, since a model loads its weights at its first request."""
        if self.instance is not None:
            return self.instance
        cls, arguments = MODELS.get(self.preset.model), {**self.preset.model_args, **self.model_args}
        if issubclass(cls, Baseline):
            if arguments:
                raise UsageError(f"--model_args: {self.model} takes none. Remove {', '.join(arguments)}.")
            baseline: Baseline = cls()
            return baseline
        flags = {name: self.values[name] for name in ("batch_size", "device") if self.values.get(name) is not None}
        if flags.get("batch_size") == "auto" and not hasattr(cls, "new_batcher"):
            raise UsageError(f"--batch_size: Only hf takes auto, and {self.model} doesn't.")
        origins = dict.fromkeys(self.preset.model_args.keys() - self.model_args.keys(), self.model)
        origins |= {name: f"--{name}" for name in flags}
        places: dict[KeyPath, Place] = {(name,): Place(origin) for name, origin in origins.items()}
        check_parameters(ConfigNode(arguments | flags, {(): Place("--model_args"), **places}), cls)
        model: Model = cls(**arguments | flags)
        return model


def given_node(given: Mapping[str, object]) -> ConfigNode:
    """Flags as settings whose errors name the flag."""
    places: dict[KeyPath, Place] = {(key,): Place(f"--{key}") for key in given}
    return ConfigNode(as_json(given), {(): Place("settings"), **places})


def as_json(value: Any) -> Any:
    """Convert `value` to what the results file will hold. What can't be saved is refused now, not after the run."""

    def convert(item: object) -> object:
        if isinstance(item, PathLike):
            return fspath(item)
        if isinstance(item, Mapping):
            return dict(item)
        raise TypeError(f"a {type(item).__name__} is not JSON")

    try:
        return json.loads(json.dumps(value, default=convert, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise UsageError(f"Settings must be JSON-like, so that they can be saved with the results: {error}.") from error
