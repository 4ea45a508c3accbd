"""Reading VET-Bench's result files: of the shell game, and of the Perception Test."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from harness.api.errors import UsageError
from harness.api.messages import Reply
from harness.api.source import Doc
from harness.sources.json_file import read_json
from harness.sources.vetbench_docs import (
    DisagreementError,
    check_records,
    published_doc,
    read_metadata,
    subset_folder,
    swap_count,
)
from harness.sources.vetbench_questions import asks_about_start, options_for

FAILURE_PREFIX = "Error: "

_PERCEPTION_KEYS = ("video_id", "question_id", "question", "options", "num_of_swaps", "num_of_cups")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultFile:
    path: Path
    model_name: str
    records: Sequence[Mapping[str, Any]]

    @classmethod
    def read(cls, path: Path) -> "ResultFile | None":
        """None if the file holds JSON of another kind."""
        content = read_json(path)
        head = content if isinstance(content, dict) else {}
        records = head.get("results", [head]) if head else content
        if not isinstance(records, list) or not any(isinstance(each, dict) and "response" in each for each in records):
            return None
        check_records(records, path, "vetbench_result")
        models = {record["model"] for record in records if "model" in record} or {str(head.get("model", path.stem))}
        if len(models) > 1 or len({"video_id" in record for record in records}) > 1:
            raise UsageError(f"{path}: It mixes the results of several models or benchmarks. Give each a file.")
        return cls(path, models.pop(), records)

    @property
    def is_perception(self) -> bool:
        return "video_id" in self.records[0]

    def replies(self) -> list[Reply]:
        return list(map(_reply, self.records))

    def docs(self, metadata_path: Path | None, objects: int | None) -> list[Doc]:
        """`objects` is for questions that list no options. Metadata are looked for beside the file, unless named."""
        if self.is_perception:
            docs = [self._perception_doc(record) for record in self.records]
        else:
            docs = self._with_metadata(self._shell_game_docs({}), metadata_path)
        for doc, record in zip(docs, self.records, strict=True):
            doc |= {key: value for key, value in record.get("harness", {}).items() if key in ("options", "cluster")}
            doc.setdefault("cluster", None)
        if without_options := [doc for doc in docs if not doc["options"]]:
            options = options_for(self._object_count(docs, objects))
            for doc in without_options:
                doc["options"] = options
        return [*docs]

    def _perception_doc(self, record: Mapping[str, Any]) -> dict[str, Any]:
        letter = ascii_uppercase[: len(record["options"])][record["ground_truth_index"] :][:1]
        if not letter or record.get("ground_truth_letter", letter) != letter:
            raise UsageError(
                f"{self.path}: {record['video_id']}: ground_truth_index doesn't fit its options or its letter. "
                "Restore the file."
            )
        doc = {key: record.get(key) for key in _PERCEPTION_KEYS}
        return doc | {"video": f"{record['video_id']}.mp4", "answer": letter}

    def _shell_game_docs(self, metadata: Mapping[str, Doc]) -> list[dict[str, Any]]:
        docs = []
        for record in self.records:
            try:
                docs.append(published_doc(record, metadata.get(record["video"])))
            except DisagreementError as error:
                cure = (
                    "Name these videos' own metadata with --set doc_source.path." if metadata else "Restore the file."
                )
                raise UsageError(f"{self.path}: {record['video']}: {error}. {cure}") from error
        return docs

    def _with_metadata(self, docs: list[dict[str, Any]], named: Path | None) -> list[dict[str, Any]]:
        """Every set numbers its videos alike, so metadata that merely lie beside the file may be another set's."""
        game, *others = {doc["task"] for doc in docs}
        if others:
            raise UsageError(f"{self.path}: It mixes cups and cards. Give each a file.")
        root = named or self.path.parent
        folders = [
            "",
            *(f"{top}{subset}" for subset in (_published_subset(docs[0]), game) for top in ("", "vetbench/")),
        ]
        candidates = [root, *(root / folder / f"{game}.json" for folder in folders)]
        path = next((each for each in candidates if each.is_file() and each != self.path), None)
        if path is None:
            if named:
                raise UsageError(f"{named}: There is no {game}.json here. Set doc_source.path to it, or to its folder.")
            if swap_count(docs[0]) == 1 and "harness" not in self.records[0]:
                logger.warning(
                    "%s: Without the metadata, repeats of a one-swap game can't be found, so the interval is too "
                    "narrow. Name them with --set doc_source.path.",
                    self.path,
                )
            return docs
        try:
            docs = self._shell_game_docs(metadata := read_metadata(path))
        except UsageError as error:
            if named:
                raise
            logger.warning("Going on without %s, so tracks aren't analysed. %s", path, error)
            return docs
        if absent := [doc["video"] for doc in docs if doc["video"] not in metadata]:
            logger.warning("%s lacks %s, whose tracks aren't analysed.", path, ", ".join(absent))
        return docs

    def _object_count(self, docs: Sequence[Doc], given: int | None) -> int:
        """The right one is B of two objects and C of three, so a wrong count would misread replies."""
        last = max(doc["answer"] for doc in docs)
        if given is None and last == "C":
            logger.info("%s: No options are listed and the answers go up to C, so 3 objects are assumed.", self.path)
            return 3
        if given is None or ascii_uppercase.index(last) >= given:
            raise UsageError(
                f"{self.path}: Its questions list no options, and its answers go up to {last}. Say how many objects "
                "there are with --set doc_source.objects=N, or name the metadata with --set doc_source.path=FILE."
            )
        return given


def _published_subset(doc: Doc) -> str:
    swaps, objects = swap_count(doc), len(doc["options"])
    if doc["task"] == "cup" and objects not in (0, 3):
        return subset_folder("cup", objects=objects)
    about = "start" if asks_about_start(doc["question"]) else "end"
    return subset_folder(doc["task"], swaps=None if swaps == 5 else swaps, about=about)


def _reply(record: Mapping[str, Any]) -> Reply:
    response = record["response"]
    if response is None or response.startswith(FAILURE_PREFIX):
        return Reply(error=(response or "").removeprefix(FAILURE_PREFIX) or "There is no response.")
    if (text := record.get("harness", {}).get("truncated_text")) is not None:
        return Reply(text, finish_reason="length")
    return Reply(response)
