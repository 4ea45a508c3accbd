"""Reading VET-Bench's result files, of the shell game and of the Perception Test, for `harness score`."""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import Any, TypedDict, cast

from harness.api.messages import Reply
from harness.api.result_reader import ResultFile, ResultReader
from harness.api.source import Doc
from harness.config.catalog import Catalog
from harness.config.node import ConfigNode, Place
from harness.config.overrides import Overrides
from harness.config.schema import check_schema
from harness.config.task import Trait, keys_with
from harness.data.json_file import read_json
from harness.scoring.choice import read_choice
from harness.suites.vet.documents import asks_about_start, options_for
from harness.suites.vet.formats import GameEntry, PerceptionResult, PublishedDoc, ResponseFields, ShellGameResult
from harness.suites.vet.published import (
    DisagreementError,
    check_entries,
    published_doc,
    read_metadata,
    subset_folder,
    swap_count,
)
from harness.task.task import Task
from harness.utils.errors import UsageError
from harness.utils.files import user_path

FAILURE_PREFIX = "Error: "
"""A response that starts with this is the error of a request that failed."""

_SCORED_AS = "vet_cup_published"
_PATH, _OBJECTS = "doc_source.path", "doc_source.objects"
_BREAKDOWNS = ("num_of_swaps", "num_of_cups")
_NUMBERED = re.compile(r"(?:cup|card)_0*([1-9][0-9]{0,5})\.mp4")

logger = logging.getLogger(__name__)


class _PerceptionDoc(TypedDict):
    video_id: str
    question_id: int | None
    question: str
    options: list[str]
    num_of_swaps: int | None
    num_of_cups: int | None
    video: str
    answer: str
    cluster: str | None


class VetBenchReader(ResultReader):
    """The reader of VET-Bench's result files. It works out which shipped task a file holds, and scores it as ours.

    `doc_source.path` names the metadata, which are otherwise looked for beside the file. `doc_source.objects` gives
    the number of objects, for questions that list no options.
    """

    description = "a VET-Bench result file, whose records have a `response`"
    folder_description = "VET-Bench's results/"
    setting_names = (_PATH, _OBJECTS)

    def read(self, path: Path, settings: Mapping[str, Any]) -> ResultFile | None:
        if (content := read_entries(path)) is None:
            return None
        model_name, entries = content
        given = {key.removeprefix("doc_source."): value for key, value in settings.items()}
        check_schema(ConfigNode({"game": "cup", **given}, {(): Place("--set")}), "vetbench")
        docs: Sequence[Doc]
        if "video_id" in entries[0]:
            docs = [_perception_doc(path, entry) for entry in cast(list[PerceptionResult], entries)]
        else:
            metadata = user_path(given["path"]) if "path" in given else None
            docs = _shell_game_docs(path, cast(list[ShellGameResult], entries), metadata, given.get("objects"))
        task, doc_ids = _identify(entries, docs, self._catalog)
        answers = {doc_id: (doc, _reply(entry)) for doc_id, doc, entry in zip(doc_ids, docs, entries, strict=True)}
        if len(answers) < len(docs):
            repeated = next(doc for doc_id, doc in zip(doc_ids, docs, strict=True) if doc_ids.count(doc_id) > 1)
            raise UsageError(f"{path}: {repeated['video']} is answered twice. Remove one of its records.")
        _compare_verdicts(path, entries, docs)
        shipped = self._catalog.tasks[_SCORED_AS].data
        config = {key: value for key, value in shipped.items() if key in keys_with(Trait.RESCORABLE)}
        config["breakdowns"] = [key for key in _BREAKDOWNS if any(doc.get(key) is not None for doc in docs)]
        prompt = "sgcot" if docs[0]["question"].startswith("Track the ") else None
        return ResultFile(model_name=model_name, task=task, config=config, answers=answers, prompt=prompt)

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog.load()


def read_entries(path: Path) -> tuple[str, list[ResponseFields]] | None:
    """The model's name and the checked entries of a result file, or None if the file holds JSON of another kind."""
    content = read_json(path)
    head = content if isinstance(content, dict) else {}
    entries = head.get("results", [head]) if head else content
    if not isinstance(entries, list) or not any(isinstance(entry, dict) and "response" in entry for entry in entries):
        return None
    check_entries(entries, path, "vetbench_result")
    models = {entry["model"] for entry in entries if "model" in entry} or {str(head.get("model", path.stem))}
    if len(models) > 1 or len({"video_id" in entry for entry in entries}) > 1:
        raise UsageError(f"{path}: It mixes the results of several models or benchmarks. Give each a file.")
    return models.pop(), entries


def _reply(entry: ResponseFields) -> Reply:
    response = entry["response"]
    if response is None or response.startswith(FAILURE_PREFIX):
        return Reply(error=(response or "").removeprefix(FAILURE_PREFIX) or "There is no response.")
    if "harness" in entry and "truncated_text" in entry["harness"]:
        return Reply(entry["harness"]["truncated_text"], finish_reason="length")
    return Reply(response)


def _perception_doc(path: Path, entry: PerceptionResult) -> _PerceptionDoc:
    letter = ascii_uppercase[: len(entry["options"])][entry["ground_truth_index"] :][:1]
    if not letter or entry.get("ground_truth_letter", letter) != letter:
        raise UsageError(
            f"{path}: {entry['video_id']}: ground_truth_index doesn't fit its options or its letter. Restore the file."
        )
    doc: _PerceptionDoc = {
        "video_id": entry["video_id"],
        "question_id": entry.get("question_id"),
        "question": entry["question"],
        "options": entry["options"],
        "num_of_swaps": entry.get("num_of_swaps"),
        "num_of_cups": entry.get("num_of_cups"),
        "video": f"{entry['video_id']}.mp4",
        "answer": letter,
        "cluster": None,
    }
    _restore_exported(doc, entry)
    return doc


def _shell_game_docs(
    path: Path, entries: Sequence[ShellGameResult], metadata: Path | None, objects: int | None
) -> list[PublishedDoc]:
    docs = _docs_with_metadata(path, entries, metadata)
    for doc, entry in zip(docs, entries, strict=True):
        _restore_exported(doc, entry)
    if without_options := [doc for doc in docs if not doc["options"]]:
        options = options_for(_object_count(path, docs, objects))
        for doc in without_options:
            doc["options"] = options
    return docs


def _restore_exported(doc: PublishedDoc | _PerceptionDoc, entry: ResponseFields) -> None:
    """If harness exported the entry, give the document the options and the cluster that it had in the run."""
    if "harness" in entry:
        doc["options"] = entry["harness"].get("options", doc["options"])
        doc["cluster"] = entry["harness"].get("cluster", doc["cluster"])


def _docs_with_metadata(path: Path, entries: Sequence[ShellGameResult], named: Path | None) -> list[PublishedDoc]:
    """The documents, with the metadata that the user `named` or else any that lie beside the file.

    Every set numbers its videos alike, so those beside the file may be another set's. If they don't fit, they are
    left out with a warning.
    """
    docs = _published_docs(path, entries, {})
    game, *others = {doc["task"] for doc in docs}
    if others:
        raise UsageError(f"{path}: It mixes cups and cards. Give each a file.")
    root = named or path.parent
    folders = ["", *(f"{top}{subset}" for subset in (_published_subset(docs[0]), game) for top in ("", "vetbench/"))]
    candidates = [root, *(root / folder / f"{game}.json" for folder in folders)]
    found = next((candidate for candidate in candidates if candidate.is_file() and candidate != path), None)
    if found is None:
        if named:
            raise UsageError(f"{named}: There is no {game}.json here. Set doc_source.path to it, or to its folder.")
        if swap_count(docs[0]) == 1 and "harness" not in entries[0]:
            logger.warning(
                "%s: Without the metadata, repeats of a one-swap game can't be found, so the interval is too narrow. "
                "Name the metadata with --set doc_source.path.",
                path,
            )
        return docs
    try:
        docs = _published_docs(path, entries, metadata := read_metadata(found))
    except UsageError as error:
        if named:
            raise
        logger.warning("Continuing without %s, so tracks aren't analysed. %s", found, error)
        return docs
    if absent := [doc["video"] for doc in docs if doc["video"] not in metadata]:
        logger.warning("%s lacks %s, whose tracks aren't analysed.", found, ", ".join(absent))
    return docs


def _published_docs(
    path: Path, entries: Sequence[ShellGameResult], metadata: Mapping[str, GameEntry]
) -> list[PublishedDoc]:
    docs = []
    for entry in entries:
        try:
            docs.append(published_doc(entry, metadata.get(entry["video"])))
        except DisagreementError as error:
            hint = "Name these videos' own metadata with --set doc_source.path." if metadata else "Restore the file."
            raise UsageError(f"{path}: {entry['video']}: {error}. {hint}") from error
    return docs


def _object_count(path: Path, docs: Sequence[PublishedDoc], given: int | None) -> int:
    """The number of objects. "Right" is option B of two and C of three, so a wrong count would misread replies."""
    last = max(doc["answer"] for doc in docs)
    if given is None and last == "C":
        logger.info("%s: No options are listed and the answers go up to C, so 3 objects are assumed.", path)
        return 3
    if given is None or ascii_uppercase.index(last) >= given:
        raise UsageError(
            f"{path}: Its questions list no options, and its answers go up to {last}. Say how many objects "
            "there are with --set doc_source.objects=N, or name the metadata with --set doc_source.path=FILE."
        )
    return given


def _published_subset(doc: PublishedDoc) -> str:
    swaps, objects = swap_count(doc), len(doc["options"])
    if doc["task"] == "cup" and objects not in (0, 3):
        return subset_folder("cup", objects=objects)
    about = "start" if asks_about_start(doc["question"]) else "end"
    return subset_folder(doc["task"], swaps=None if swaps == 5 else swaps, about=about)


def _compare_verdicts(path: Path, entries: Sequence[ResponseFields], docs: Sequence[Doc]) -> None:
    """Warn if the file's own verdicts, which come from its authors' extractor, differ from ours."""
    if unlike := sum(
        entry["correct"] != (read_choice(reply.text, doc["options"]) == doc["answer"])
        for entry, doc, reply in zip(entries, docs, map(_reply, entries), strict=True)
        if "correct" in entry and reply.error is None and not reply.truncated
    ):
        logger.warning("%s: In %d items, the file's `correct` differs from harness's score.", path, unlike)


def _identify(entries: Sequence[ResponseFields], docs: Sequence[Doc], catalog: Catalog) -> tuple[str, list[int]]:
    """The task, and each document's id there, so that `harness compare` pairs the right ones in any order."""
    if all("harness" in entry for entry in entries):
        return entries[0]["harness"]["task"], [entry["harness"]["doc_id"] for entry in entries]
    if "video_id" in entries[0]:
        name, order = _perception_subset({doc["video"] for doc in docs}, catalog)
    else:
        name, order = _shell_game_task(cast(PublishedDoc, docs[0])), []
        numbers = [_NUMBERED.fullmatch(doc["video"]) for doc in docs]
        if all(numbers):
            return name, [int(number[1]) - 1 for number in numbers if number]
    ids = {video: doc_id for doc_id, video in enumerate(order or sorted({doc["video"] for doc in docs}))}
    return name, [ids[doc["video"]] for doc in docs]


def _shell_game_task(doc: PublishedDoc) -> str:
    if doc["task"] == "card":
        return "vet_card_published"
    if asks_about_start(doc["question"]):
        return "vet_swaps_published_start"
    if len(doc["options"]) != 3:
        return f"vet_objects_published_{len(doc['options'])}"
    return "vet_cup_published" if swap_count(doc) in (5, None) else f"vet_swaps_published_{swap_count(doc)}"


def _perception_subset(videos: set[str], catalog: Catalog) -> tuple[str, list[str]]:
    """The subset with exactly these videos, or else the first that has them all."""
    subsets = {}
    for name in catalog.groups["vet_perception"].data["task"]:
        source: Any = Task(catalog.tasks[name], Overrides()).source
        subsets[name] = [f"{video_id}.mp4" for video_id in source.clips]
    fitting = [(name, order) for name, order in subsets.items() if videos <= set(order)]
    return min(fitting, key=lambda subset: len(subset[1]) != len(videos), default=("vet_perception_other", []))
