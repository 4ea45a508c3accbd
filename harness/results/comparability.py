"""What makes runs comparable: digests of their documents, the conditions of each task, and the models' settings."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from harness.api.records import DocumentHashes, Results, SampleRecord, SavedConfig
from harness.config.task import Trait, keys_with
from harness.utils.hashing import digest, replicate_seed

FlatSettings = dict[str, Any]
"""Settings by their dotted paths, such as `video.fps`."""

# Where the documents are stored doesn't matter: their digests say what they are.
_LOCATIONS = re.compile(
    r"dataset_path|doc_source\.path|media\.(path|archives)|dataset_kwargs\.(data_files(\..*)?|data_dir|cache_dir|token)"
)
_CONTENTS = ("questions", "targets")
_SEED = "doc_source.seed"
_UNKNOWN = "unknown "
_PROMPT_KEYS = ("doc_to_text", "description", "system_instruction", "subtitles.heading", "subtitles.if_missing")
_LONGEST_VALUE = 32
_DIGITS = 16
_FOLDERS = re.compile(r'(?<!\\)"(?:/[^"\\]*/|[A-Za-z]:(?:\\\\[^"\\]*)*\\\\)(?=[^"\\/]*")')
"""In JSON, an absolute path up to its last name."""


def row_hash(sample: SampleRecord, config: SavedConfig) -> str:
    """A digest of the sample's document as its source gave it, ignoring the folders of absolute paths."""
    derived = config.get("derived_columns", {})
    row = {column: value for column, value in sample["doc"].items() if column not in derived}
    text = _FOLDERS.sub('"', json.dumps(row, sort_keys=True, ensure_ascii=False))
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:_DIGITS]


class DocumentHasher:
    """Builds a task's `DocumentHashes` from one sample for each episode.

    The digests tell whether two runs took the same test. They don't depend on the model, on the order of the
    documents, or on where their files are.
    """

    def __init__(self, config: SavedConfig) -> None:
        self._config = config
        self._played = self._scored = 0
        # Sums of digests, since those need neither order nor memory.
        self._rows = self._questions = self._targets = 0

    def add(self, sample: SampleRecord, row: str) -> None:
        """Count one episode. `row` is the sample's `row_hash`."""
        self._played += 1
        self._rows += int(row, 16)
        if sample["error"] is None:
            self._scored += 1
            question = digest(self._question(sample, row))
            self._questions += int(question, 16)
            # An environment's targets follow from its document.
            self._targets += int(digest(question, "environment" in self._config or sample["target_hash"]), 16)

    def hashes(self, planned: int) -> DocumentHashes:
        """The digests. One that covers fewer than the `planned` episodes is None."""

        def text(total: int, count: int) -> str | None:
            return f"{total % 16**_DIGITS:0{_DIGITS}x}" if count == planned else None

        return {
            "rows": text(self._rows, self._played),
            "questions": text(self._questions, self._scored),
            "targets": text(self._targets, self._scored),
        }

    def _question(self, sample: SampleRecord, row: str) -> object:
        if "environment" in self._config:  # A baseline may have been prompted without the pictures.
            return row
        if "doc_source" in self._config:  # Another machine may render the same document to other bytes.
            return row, sample["prompt_hash"]
        messages = (message for request in sample["requests"][:1] for message in request["messages"])
        parts = [part for message in messages for part in message["parts"] if part["type"] != "text"]
        media = [part["sha256"] for part in parts]
        if "subtitles" in self._config:  # Those shown follow the frames, which may follow a model's own defaults.
            subtitles = (part.get("subtitles_hash", "") for part in parts if part["type"] == "video")
            return row, sorted({*media, *subtitles})
        times = sample["media_hash"] if "clip" in self._config else None
        # A column that nothing reads may change. The task's own code may read any.
        columns = row if "process_results" in self._config else None
        return sample["prompt_hash"], sample["details"].get("choices"), media, times, columns


def conditions(results: Results, name: str) -> FlatSettings:
    """The settings that must be equal for two scores to be ranked together. A group has its tasks', as `task/key`."""
    if (members := results["group_subtasks"].get(name)) is not None:
        found = {f"{member}/{key}": value for member in members for key, value in conditions(results, member).items()}
        return found | {"aggregation": results["configs"][name].get("aggregate_metric_list")}
    hashes: Mapping[str, object] = results.get("document_hashes", {}).get(name) or {}
    settings = {key: value for key, value in _task_settings(results, name).items() if not _LOCATIONS.fullmatch(key)}
    return settings | {key: hashes.get(key) for key in _CONTENTS}


def are_comparable(first: Results, second: Results, name: str) -> bool:
    """Whether two runs have equal conditions, but for the documents that a replicate draws anew."""
    first, second = sorted((first, second), key=replicate_of)
    return conditions(first, name) == conditions_as_drawn(second, first, name)


def conditions_as_drawn(results: Results, model: Results, name: str) -> FlatSettings:
    """A run's conditions, with the seed and the documents of `model` for each task of which it is another draw."""
    own, other = conditions(results, name), conditions(model, name)
    for prefix in {path.removesuffix(_SEED) for path in (*own, *other) if path.rpartition("/")[2] == _SEED}:
        seeds = {replicate_of(run): stated.get(prefix + _SEED, 0) for run, stated in ((results, own), (model, other))}
        # Only replicate 0 has the task's own seed, from which those of the others follow.
        follows = 0 not in seeds or seeds[max(seeds)] == replicate_seed(seeds[0], max(seeds))
        if len(set(seeds.values())) == 2 and follows:
            drawn = [prefix + key for key in (_SEED, *_CONTENTS)]
            own = {path: own[path] for path in own if path not in drawn}
            own |= {path: other[path] for path in drawn if path in other}
    return own


def replicate_of(results: Results) -> int:
    """A run's number among a study's replicates. A plain run is replicate 0."""
    return results.get("replicate", 0)


def without_size(results: Results, name: str) -> FlatSettings:
    """The conditions without those that `--limit` changes."""
    found = conditions(results, name)
    return {path: value for path, value in found.items() if path.rpartition("/")[2] not in ("documents", *_CONTENTS)}


def with_inferred_hashes(runs: Sequence[Results]) -> list[Results]:
    """The runs, with each unknown document hash taken from the nearest run in time that may have the same documents."""
    known: dict[tuple[str, str], list[tuple[float, DocumentHashes]]] = {}
    for results in runs:
        for task, hashes in results["document_hashes"].items():
            for key in _match_keys(results, task) if hashes["questions"] else ():
                known.setdefault((task, key), []).append((results["date"], hashes))

    def inferred(results: Results, task: str, own: DocumentHashes) -> DocumentHashes:
        if own["questions"]:
            return own
        by_rows, by_samples, by_settings = _match_keys(results, task)
        is_generated = "doc_source" in (config := results["configs"][task]) and "path" not in config["doc_source"]
        # Settings can't show that a data file was edited, so they are trusted only for a run that gets no rank.
        may_guess = is_generated or results["summary"][task]["incomplete"]
        key = by_rows if own["rows"] else by_settings if may_guess else by_samples
        if alike := known.get((task, key)):
            return min(alike, key=lambda other: abs(other[0] - results["date"]))[1]
        placeholder = key if own["rows"] else _UNKNOWN + key
        return {"rows": own["rows"], "questions": placeholder, "targets": placeholder}

    # A run with failed episodes knows only its rows. The run that resumes it must still be listed with it.
    for results in runs:
        for task, hashes in results["document_hashes"].items():
            if hashes["rows"] and not hashes["questions"]:
                found = results["date"], inferred(results, task, hashes)
                known.setdefault((task, _match_keys(results, task)[2]), []).append(found)

    return [
        {**run, "document_hashes": {task: inferred(run, task, own) for task, own in run["document_hashes"].items()}}
        for run in runs
    ]


def _match_keys(results: Results, task: str) -> tuple[str, str, str]:
    """Three digests that runs on the same documents share, the surest first: by rows, by samples and by settings."""
    settings = _task_settings(results, task)
    anywhere = {key: value for key, value in settings.items() if not _LOCATIONS.fullmatch(key)}
    rows = results["document_hashes"][task]["rows"]
    return digest(anywhere, rows), digest(anywhere, results["task_hashes"][task]), digest(settings)


def _task_settings(results: Results, name: str) -> FlatSettings:
    config = {key: value for key, value in results["configs"][name].items() if key not in keys_with(Trait.NOT_COMPARED)}
    written = dict(results["configs"][name]).get("breakdowns", ())
    for macro in results.get("macro_averages", {}).get(name, {}).values():  # These breakdowns decide the score.
        config |= {f"breakdowns.{key}": written[key] if isinstance(written, dict) else key for key in macro["by"]}
    stated = {"prompt": results["prompts"][name], "version": results["versions"][name]}
    if isinstance(judge := config.get("judge"), dict):  # Its identity has those arguments that can change a verdict.
        config["judge"] = {key: value for key, value in judge.items() if key != "model_args" and value is not None}
    others = results.get("other_models", {}).get(name, {})
    found = stated | {"documents": planned(results, name)} | dict(_flat(config | {"other_models": others}))
    # A baseline has no identity. Playing without pictures doesn't make its task another one.
    if not results["model_identity"] or found.get("environment.pictures") is True:
        found.pop("environment.pictures", None)
    return found


def tasks_below(results: Results, name: str) -> list[str]:
    """A group's tasks at every depth, each once."""
    if (members := results["group_subtasks"].get(name)) is None:
        return [name]
    return list(dict.fromkeys(task for member in members for task in tasks_below(results, member)))


def own_members(results: Results, group: str) -> list[str]:
    """A group's members, less a task of its own that a sweep includes through `same_as`."""
    members = results["group_subtasks"].get(group, [])
    is_sweep = "matrix" in results["configs"][group]
    return [name for name in members if not is_sweep or name.startswith(f"{group}_")]


def top_level(results: Results) -> list[str]:
    """The groups and tasks that are no group's own members."""
    members = {name for group in results["group_subtasks"] for name in own_members(results, group)}
    return [name for name in results["summary"] if name not in members]


def planned(results: Results, name: str) -> int:
    """How many episodes the run set out to play. The earliest results files don't state it."""
    summary = results["summary"][name]
    return summary.get("planned", summary["n"] + summary["errors"])


def caption(results: Results, name: str, others: Sequence[FlatSettings]) -> str:
    """A task's conditions in words: any `--limit` or prompt variant, and whatever else differs from `others`."""
    own, words = conditions(results, name), []
    size = sum(results["n-samples"][task]["original"] for task in tasks_below(results, name))
    if (played := planned(results, name)) < size:
        words.append(f"{played:,} of {size:,} documents")
    for path in dict.fromkeys(path for settings in (own, *others) for path in settings):
        task, _, key = path.rpartition("/")
        prompt = f"{task}/prompt".lstrip("/")
        differing = [other for other in others if other.get(path) != own.get(path)]
        if key == "prompt" and path in own and (differing or own[path] != "default"):
            words.append(f"prompt {own[path]}")
        elif key == "documents" and differing and size == played:
            words.append(f"all {size:,} documents")
        elif key in _CONTENTS:
            words += _differing_contents(path, own, differing)
        elif key not in ("prompt", "documents") and own.get(path) is not None:
            # A variant's name already explains why its text differs.
            unexplained = [
                other for other in differing if key not in _PROMPT_KEYS or other.get(prompt) == own.get(prompt)
            ]
            words += [_in_words(key, own[path])] if unexplained else []
    return ", ".join(dict.fromkeys(words))


def _differing_contents(path: str, own: FlatSettings, differing: Sequence[FlatSettings]) -> list[str]:
    """Words for documents that differ. Other settings make other questions, so only equal settings are compared."""
    task, _, key = path.rpartition("/")
    prefix = f"{task}/".lstrip("/")
    unexplained = [other for other in differing if _settings_under(prefix, other) == _settings_under(prefix, own)]
    if key == "targets":
        unexplained = [other for other in unexplained if other[f"{prefix}questions"] == own[f"{prefix}questions"]]
    if not unexplained:
        return []
    of_task, mark = f" of {task.rpartition('/')[2]}" if task else "", digest(own[path])[:4]
    if own[path].startswith(_UNKNOWN):
        return [f"documents{of_task} unknown (#{mark})"]
    return [f"{'targets' if key == 'targets' else 'documents'}{of_task} differ (#{mark})"]


def _settings_under(prefix: str, settings: FlatSettings) -> FlatSettings:
    below = {path.removeprefix(prefix): value for path, value in settings.items() if path.startswith(prefix)}
    return {key: value for key, value in below.items() if key not in _CONTENTS}


def model_settings(results: Results) -> FlatSettings:
    """The settings that tell one model from another of the same name, whatever the task."""
    seed, is_rescored = results["config"].get("seed"), "rescored" in results
    of_run = {"seed": seed, "replicate": replicate_of(results), "rescored": is_rescored or None}
    return dict(_flat(results["model_identity"])) | of_run


def generation_settings(results: Results, task: str) -> FlatSettings:
    """The generation settings that were used, whether from the task, a preset or a flag. Defaults are left out."""
    used = dict(_flat(results["configs"][task].get("generation_kwargs", {})))
    defaults = {"until": [], "do_sample": bool(used.get("temperature"))}
    return {key: value for key, value in used.items() if key not in defaults or value != defaults[key]}


def labels(runs: Sequence[tuple[Results, PurePath]]) -> list[str]:
    """A label for each run, given its folder. Runs of one model name also get what differs: settings, or the folder."""
    by_name: dict[str, dict[int, tuple[Results, PurePath]]] = {}
    for index, run in enumerate(runs):
        by_name.setdefault(run[0].get("label") or run[0]["model_name"], {})[index] = run
    names = {}
    for name, same_name in by_name.items():
        for index, words in zip(same_name, _distinctions(list(same_name.values())), strict=True):
            names[index] = name + (f" ({', '.join(words)})" if words else "")
    return [names[index] for index in range(len(runs))]


def differing_conditions(runs: Sequence[Results], ignored: Sequence[str] = ()) -> list[str]:
    """For each run, its task settings in which these runs differ, such as "video.fps 8", but for the `ignored` keys."""
    settings = [
        {task: without_size(run, task) | {"limit": run["config"].get("limit")} for task in run["n-samples"]}
        for run in runs
    ]
    keys = {}
    for task in {task for by_task in settings for task in by_task}:
        differing = _differing_keys([by_task[task] for by_task in settings if task in by_task]).difference(ignored)
        keys[task] = differing.difference(_PROMPT_KEYS) if "prompt" in differing else differing

    def words(by_task: Mapping[str, FlatSettings]) -> Iterator[str]:
        for task, own in by_task.items():
            yield from (_in_words(key, own[key]) for key in own if key in keys[task] and own[key] is not None)

    return [", ".join(dict.fromkeys(words(by_task))) for by_task in settings]


def natural_order(name: str) -> str:
    """A sort key that puts "step 9" before "step 10"."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), name)


def _distinctions(same_name: Sequence[tuple[Results, PurePath]]) -> Iterator[list[str]]:
    """For each run, the words that tell it from the others."""
    of_model = [
        {"model": run["model_name"]} | model_settings(run) | dict(_flat(run["config"].get("gen_kwargs") or {}))
        for run, _ in same_name
    ]
    # Tasks and prompt variants bring generation settings of their own, so only runs of the same ones are compared.
    of_task: dict[tuple[str, str], list[FlatSettings]] = {}
    for run, _ in same_name:
        for task, prompt in run["prompts"].items():
            of_task.setdefault((task, prompt), []).append(generation_settings(run, task))
    model_keys, generation_keys = _differing_keys(of_model), set().union(*map(_differing_keys, of_task.values()))
    descriptions = []
    for (run, _), settings in zip(same_name, of_model, strict=True):
        used = (pair for task in run["prompts"] for pair in generation_settings(run, task).items())
        pairs = [pair for pair in settings.items() if pair[0] in model_keys and pair[1] is not None]
        pairs += [pair for pair in used if pair[0] in generation_keys]
        descriptions.append(tuple(dict.fromkeys(_in_words(*pair) for pair in pairs)))
    folders: dict[frozenset[str], set[PurePath]] = {}
    for (_, folder), words in zip(same_name, descriptions, strict=True):
        folders.setdefault(frozenset(words), set()).add(folder)
    for (run, folder), words in zip(same_name, descriptions, strict=True):
        place = "/".join((folder.parent if folder.name == run["model_name_sanitized"] else folder).parts)
        yield [*words, place] if place and len(folders[frozenset(words)]) > 1 else [*words]


def _differing_keys(runs: Sequence[FlatSettings]) -> set[str]:
    keys = {key for settings in runs for key in settings}
    return {key for key in keys if any(settings.get(key) != runs[0].get(key) for settings in runs)}


def _flat(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _in_words(key: str, value: Any) -> str:
    """A setting for a label. A long value, an address or a path is shown as a few letters of its digest."""
    if key == "rescored":
        return key
    text = value if isinstance(value, str) else json.dumps(value)
    is_plain = len(text) <= _LONGEST_VALUE and text.isprintable() and not {"/", "\\"} & set(text)
    return f"{key} {text if is_plain else '#' + digest(value)[:4]}"
