"""The runs of a study: each entry of `models`, once for each replicate."""

import inspect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from harness.api.model import Baseline
from harness.api.registry import MODELS
from harness.config.arguments import parse_arguments
from harness.config.node import ConfigNode
from harness.config.run import KEY_VALUE_FLAGS, NAMING_ARGUMENTS, STUDY_KEYS, RunConfig, given_node
from harness.config.schema import check_schema
from harness.utils.errors import UsageError
from harness.utils.hashing import digest
from harness.utils.redaction import Secrets

Study = Sequence[Sequence[RunConfig]]
"""For each model, the settings of each of its replicates."""

_HARDWARE_KEYS = ("device", "batch_size")
_LONGEST_VALUE = 40


def study_of(given: Mapping[str, object], config: ConfigNode) -> Study:
    """The study of a file that has `models` or `replicates`. `given` has the flags, which replace its values."""
    flags = given_node(given)
    merged = flags.over(config)
    check_schema(merged, "run")
    count = merged.data.get("replicates", 1)
    if "models" not in config.data:
        return [replicates_of(RunConfig.check({}, merged.without(*STUDY_KEYS)), count)]
    for key in config.data.keys() & {"model", "label", "replicate"}:
        raise config.error([key], "This is for a single run. With `models`, remove it, or move it into an entry.")
    shared = config.without(*STUDY_KEYS)
    entries = [_entry(config, index) for index in range(len(config.data["models"]))]
    # Flags don't change the labels, so that a model keeps its name when it is run alone.
    labels = _labels([_settings(entry, shared, given_node({})) for entry in entries], entries)
    arguments = parse_arguments(flags.data.get("model_args"), "--model_args")
    names_weights = not arguments.keys().isdisjoint(NAMING_ARGUMENTS)
    chosen = list(zip(labels, entries, strict=True))
    if "model" in given:
        chosen = [] if names_weights else _chosen(str(given["model"]), chosen)
    elif names_weights:
        raise UsageError(
            "--model_args: This would give every entry of `models` the same weights. To run another model with the "
            "study's settings, name it with --model too."
        )
    if not chosen:
        extra = _settings(flags.without(*flags.data.keys() - {"model"}), shared, flags)
        if extra.model_name in labels:
            raise UsageError(
                f"--model: The study has a model named {extra.model_name}. To run that model, give its name to "
                "--model, without --model_args."
            )
        return [replicates_of(extra, count)]
    models = {label: _settings(entry, shared, flags) for label, entry in chosen}
    _check_distinct(models, config)
    return [replicates_of(settings, count, label) for label, settings in models.items()]


def replicates_of(settings: RunConfig, count: int, label: str | None = None) -> list[RunConfig]:
    """The settings of `count` replicates of one run."""
    check_schema(given_node({"replicates": count}), "run")
    label = label or settings.label or settings.model_name
    return [
        replace(settings, label=label, replicate=n, values={**settings.values, "label": label, "replicate": n})
        for n in range(count)
    ]


def _entry(config: ConfigNode, index: int) -> ConfigNode:
    if isinstance(name := config.data["models"][index], str):
        return ConfigNode({"model": name}, {(): config.place("models", index)})
    return config.at("models", index)


def _settings(entry: ConfigNode, shared: ConfigNode, flags: ConfigNode) -> RunConfig:
    """One model's run. The entry's keys replace the study's, and flags replace both. Arguments merge key by key."""
    flags = flags.without("model", *STUDY_KEYS)
    try:
        cls = MODELS.get(RunConfig(model=entry.data["model"]).preset.model)
    except UsageError as error:
        raise UsageError(f"{entry.place('model')}: {error}") from error
    # The study's settings go to the models that can take them.
    takes = inspect.signature(cls).parameters
    unfit = [key for key in _HARDWARE_KEYS if key not in takes and not getattr(cls, "is_local", False)]
    unfit += ["model_args"] if issubclass(cls, Baseline) else []
    shared, flags = shared.without(*unfit), flags.without(*unfit)
    node = flags.over(entry.over(shared))
    for name in KEY_VALUE_FLAGS:
        layers = [
            parse_arguments(layer.data.get(name), f"{layer.place(name)}: {name}") for layer in (shared, entry, flags)
        ]
        node = node.replace((name,), layers[0] | layers[1] | layers[2], node.place(name))
    return RunConfig.check({}, node)


def _chosen(name: str, labelled: Sequence[tuple[str, ConfigNode]]) -> list[tuple[str, ConfigNode]]:
    """The entries that `--model` picks: the one with this label, or else those of this model."""
    by_label = [(label, entry) for label, entry in labelled if label.lower() == name.lower()]
    return by_label or [(label, entry) for label, entry in labelled if entry.data["model"].lower() == name.lower()]


def _labels(models: Sequence[RunConfig], entries: Sequence[ConfigNode]) -> list[str]:
    """An entry without a label has its model's name and, if others have that too, the settings that set it apart."""
    names = [settings.label or settings.model_name for settings in models]
    described = [dict(_described(settings)) for settings in models]
    labels: list[str] = []
    for settings, entry, name, own in zip(models, entries, names, described, strict=True):
        rivals = [other for other, same in zip(described, names, strict=True) if same == name and not settings.label]
        words = [f"{key}={text}" for key, text in own.items() if any(other.get(key) != text for other in rivals)]
        label = f"{name} ({', '.join(words)})" if words else name
        if label.lower() in map(str.lower, labels):
            raise UsageError(f"{entry.place('label')}: Two entries are named {label}. Give each a label of its own.")
        labels.append(label)
    return labels


def _described(settings: RunConfig) -> Iterator[tuple[str, str]]:
    """A model's settings as short texts. An address, a path or a long value becomes a few letters of its digest."""
    own = {"model": settings.preset.name, "prompt": settings.prompt}
    own |= {key: value for name in KEY_VALUE_FLAGS for key, value in settings.values[name].items() if key != "model"}
    for key, value in Secrets(settings.values).hide_in_settings(own).items():
        text = str(value)
        is_plain = len(text) <= _LONGEST_VALUE and text.isprintable() and "/" not in text
        if value is not None and value == own[key]:  # A secret is no part of a name.
            yield key, text if is_plain else f"#{digest(value)[:4]}"


def _check_distinct(models: Mapping[str, RunConfig], config: ConfigNode) -> None:
    """Two labels for one run would show as two results."""
    runs = {label: digest({**settings.values, "label": None}) for label, settings in models.items()}
    for run, count in Counter(runs.values()).items():
        if count > 1:
            same = " and ".join(label for label in runs if runs[label] == run)
            raise config.error(
                ["models"], f"{same} would be the same run. Remove one, or the flag that makes them the same."
            )
