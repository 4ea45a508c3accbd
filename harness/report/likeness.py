"""What sets runs apart: the conditions under which a task was played, and the settings of the models."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from harness.api.hashing import digest

Json = Mapping[str, Any]
Facts = dict[str, Any]

# Generation settings go with the model, as a preset's do.
_NO_CONDITIONS = ("task", "task_alias", "tag", "metadata", "prompts", "generation_kwargs", "breakdowns", "analyses")
_PROMPT_KEYS = ("doc_to_text", "description")
_LONGEST_VALUE = 32


def conditions(results: Json, name: str) -> Facts:
    """All that must be equal for two scores to be ranked. A group's are those of its tasks, as `task/key`."""
    if (members := results["group_subtasks"].get(name)) is not None:
        found = {f"{member}/{key}": value for member in members for key, value in conditions(results, member).items()}
        return found | {"aggregation": results["configs"][name].get("aggregate_metric_list")}
    config = {key: value for key, value in results["configs"][name].items() if key not in _NO_CONDITIONS}
    stated = {"prompt": results["prompts"][name], "version": results["versions"][name]}
    others = results.get("other_models", {}).get(name, {})
    found = stated | {"documents": planned(results, name)} | dict(_flat(config | {"other_models": others}))
    # A baseline, which has no identity, is spared the pictures that it wouldn't look at.
    if not results["model_identity"] or found.get("environment.pictures"):
        found.pop("environment.pictures", None)
    return found


def tasks_below(results: Json, name: str) -> list[str]:
    """A group's tasks at every depth, each once."""
    if (members := results["group_subtasks"].get(name)) is None:
        return [name]
    return list(dict.fromkeys(task for member in members for task in tasks_below(results, member)))


def planned(results: Json, name: str) -> int:
    summary = results["summary"][name]
    return int(summary.get("planned", summary["n"] + summary["errors"]))


def caption(results: Json, name: str, others: Sequence[Facts]) -> str:
    """In words: `--limit` and a prompt variant always, and whatever else differs from the conditions in `others`."""
    own, words = conditions(results, name), []
    size = sum(results["n-samples"][task]["original"] for task in tasks_below(results, name))
    if (played := planned(results, name)) < size:
        words.append(f"{played:,} of {size:,} documents")
    for path in dict.fromkeys(path for facts in (own, *others) for path in facts):
        task, _, key = path.rpartition("/")
        prompt = f"{task}/prompt".lstrip("/")
        differing = [other for other in others if other.get(path) != own.get(path)]
        if key == "prompt" and path in own and (differing or own[path] != "default"):
            words.append(f"prompt {own[path]}")
        elif key == "documents" and differing and size == played:
            words.append(f"all {size:,} documents")
        elif key not in ("prompt", "documents") and own.get(path) is not None:
            # A variant's name says why its wording differs.
            unexplained = [each for each in differing if key not in _PROMPT_KEYS or each.get(prompt) == own.get(prompt)]
            words += [_in_words(key, own[path])] if unexplained else []
    return ", ".join(dict.fromkeys(words))


def model_settings(results: Json) -> Facts:
    """All that tells one contestant from another of the same name."""
    config = results["config"]
    return {
        **dict(_flat(results["model_identity"])),
        **dict(_flat(config.get("gen_kwargs") or {})),
        "seed": config.get("seed"),
        "rescored": "rescored" in results or None,
    }


def labels(runs: Sequence[tuple[Json, PurePath]]) -> list[str]:
    """A name for each run in its folder. Namesakes also get the settings in which they differ, or else the folder."""
    contestants: dict[str, dict[tuple[str, PurePath], Facts]] = {}
    keys = [(digest(model_settings(results)), folder) for results, folder in runs]
    for key, (results, _) in zip(keys, runs, strict=True):
        contestants.setdefault(results["model_name"], {})[key] = model_settings(results)
    names = []
    for (settings, folder), (results, _) in zip(keys, runs, strict=True):
        namesakes = contestants[results["model_name"]]
        words = [
            _in_words(key, value)
            for key, value in namesakes[settings, folder].items()
            if value is not None and any(other.get(key) != value for other in namesakes.values())
        ]
        if sum(other == settings for other, _ in namesakes) > 1:
            is_models_own = folder.name == results["model_name_sanitized"]
            words += filter(None, ["/".join((folder.parent if is_models_own else folder).parts)])
        names.append(results["model_name"] + (f" ({', '.join(words)})" if words else ""))
    return names


def _flat(settings: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _in_words(key: str, value: Any) -> str:
    """A long value, an address or a path stands as a few letters of its digest."""
    if key == "rescored":
        return key
    text = value if isinstance(value, str) else json.dumps(value)
    is_plain = len(text) <= _LONGEST_VALUE and text.isprintable() and not {"/", "\\"} & set(text)
    return f"{key} {text if is_plain else '#' + digest(value)[:4]}"
