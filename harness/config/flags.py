"""From the command line's flags and its `--config` file to a `RunConfig`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TypedDict, cast

from harness.api.registry import CONFIG_READERS
from harness.config.arguments import parse_arguments, parse_assignments
from harness.config.node import ConfigNode
from harness.config.run import KEY_VALUE_FLAGS, STUDY_KEYS, RunConfig
from harness.config.study import Study, study_of
from harness.config.yaml_file import load_yaml
from harness.utils.files import user_path


class Flags(TypedDict, total=False):
    """The flags and arguments that were given on the command line. `cli/parser.py` says which command takes which."""

    tasks: list[str]
    model: str
    model_args: list[str]
    limit: float
    batch_size: int | str | None
    device: str | None
    gen_kwargs: list[str]
    video_args: list[str]
    num_fewshot: int
    prompt: str
    set: list[str]
    seed: int
    replicates: int
    max_cost: float
    on_refusal: str
    include_path: list[str]
    output_path: str
    log_samples: bool
    fresh: bool
    batch_api: bool
    dry_run: bool
    wandb_args: list[str]
    wandb_config_args: list[str]
    logger: list[list[str]]
    config: str
    host: str
    port: int
    participant: str
    key: str
    levels: str
    episodes: int
    models: list[str]
    matches: int
    kind: str
    words: list[str]
    name: str
    files: list[str]
    details: bool
    run: str | None
    format: str
    exclude: list[str]
    layout: str
    folder: str
    html: str
    A: str
    B: str


def settings_from(flags: Flags) -> RunConfig:
    """The settings of a run, from its flags and its `--config` file."""
    given = {name: value for name, value in parse_flags(flags).items() if name != "config"}
    config = load_yaml(user_path(flags["config"])) if "config" in flags else None
    if config and (reader := find_reader(config)):
        return reader.read(config, given)
    return RunConfig.check(given, config)


def study_from(flags: Flags) -> Study | None:
    """The study that a `--config` file of our own describes with `models` or `replicates`, if it does."""
    config = load_yaml(user_path(flags["config"])) if "config" in flags else None
    if config is None or config.data.keys().isdisjoint(STUDY_KEYS) or find_reader(config):
        return None
    return study_of({name: value for name, value in parse_flags(flags).items() if name != "config"}, config)


class ConfigReader(ABC):
    """The base class of the entries of `CONFIG_READERS`. Each reads one file format, and is built with no arguments."""

    @abstractmethod
    def recognises(self, config: ConfigNode) -> bool:
        """Whether the file is in this format. It may still have errors."""

    @abstractmethod
    def read(self, config: ConfigNode, given: Mapping[str, object]) -> RunConfig:
        """The run that the file describes. `given` has the command's flags, which replace what the file says."""

    def check_human_play(self, config: ConfigNode, participant: str | None) -> None:
        """Raise `UsageError` unless `harness play` can run the file. By default it can't.

        `participant` is the value of `--participant`.
        """
        raise config.error([], "People can't play from a file of this format. Use `harness run`.")


def find_reader(config: ConfigNode) -> ConfigReader | None:
    """The first reader that recognises the file. None means that it is read as one of our own."""
    readers: list[ConfigReader] = [CONFIG_READERS.get(name)() for name in CONFIG_READERS.names()]
    return next((reader for reader in readers if reader.recognises(config)), None)


def parse_flags(flags: Flags) -> dict[str, object]:
    """Turn flags into settings for `RunConfig.check`, by parsing their `key=value` texts."""
    given: dict[str, object] = dict(flags)
    for name in given.keys() & {*KEY_VALUE_FLAGS, "wandb_args", "wandb_config_args"}:
        texts = cast("list[str]", given[name])
        given[name] = {key: value for text in texts for key, value in parse_arguments(text, f"--{name}").items()}
    if given.pop("logger", None):
        given["loggers"] = {
            name: {key: value for text in texts for key, value in parse_arguments(text, f"--logger {name}").items()}
            for name, *texts in flags["logger"]
        }
    if "set" in flags:
        given["set"] = parse_assignments(flags["set"])
    return given
