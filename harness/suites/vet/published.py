"""`doc_source: {type: vetbench}`: VET-Bench's published videos, from the Hugging Face Hub or a local copy."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple, cast

from harness.api.source import Doc, Source
from harness.config.node import ConfigNode, Place
from harness.config.schema import check_schema
from harness.data.hub import dataset_file, dataset_folder, list_faults, video_fault
from harness.data.json_file import read_json_rows
from harness.suites.vet.documents import (
    arrangements,
    asks_about_start,
    named_slots,
    options_for,
    options_in,
    published_plan,
    swaps_between,
    write_question,
)
from harness.suites.vet.formats import GameEntry, PublishedDoc, QuestionEntry
from harness.suites.vet.plan import QUEEN_OF_HEARTS, follow, shuffle_of
from harness.suites.vet.scene import GameKind
from harness.utils.errors import UsageError
from harness.utils.files import written_path

_QUEEN = "Queen of Hearts"
_FPS, _FRAMES_WITHOUT_SWAPS, _FRAMES_PER_SWAP = 30, 72, 60
_QUESTION_KEYS = ("video", "fps", "total_frames", "resolution", "task", "task_type", "ground_truth", "question")
_METADATA_KEYS = (*_QUESTION_KEYS[:-1], "game_settings", "initial", "intermediate")

HUB_REPO = "tiedong/vetbench"
UPSTREAM = "https://github.com/liutiedong/shellgame"

_QUESTIONS = "QA.json"
_CLONE = f"Clone {UPSTREAM} with Git LFS, and add --set doc_source.path=FOLDER."


class VetBenchSource(Source):
    """The source of one published set. Each question is checked against the metadata, if the set has any."""

    schema = "vetbench"
    needs_outside_data = True

    def __init__(
        self,
        folder: Path,
        game: GameKind,
        swaps: int | None = None,
        objects: int | None = None,
        about: str = "end",
        path: str | None = None,
        revision: str | None = None,
    ) -> None:
        if path is not None and revision is not None:
            raise UsageError("doc_source: A local copy has no revisions. Remove `path` or `revision`.")
        self._game = game
        self._swaps = swaps
        self._objects = objects
        self._about = about
        self._local_root = None if path is None else written_path(folder, path)
        self._revision = revision
        self._file_names = (_QUESTIONS, f"{game}.json")
        self._subset = subset_folder(game, swaps, objects, about)

    def __len__(self) -> int:
        return len(self._docs)

    def doc(self, index: int) -> Doc:
        """Fetch or find the video too, so that the dry run meets any fault before a model is paid."""
        doc = self._docs[index]
        if video_fault(self.locate(doc, doc["video"]), _CLONE):
            raise UsageError(f"{self._folder} is incomplete.\n{self._faults}")
        return doc

    def problem_identity(self, doc: Doc) -> Doc:
        return {"shuffle": shuffle_of(plan)} if (plan := published_plan(doc)) else doc

    def locate(self, doc: Doc, value: Any) -> Path:
        if value != doc["video"]:
            raise UsageError(f"A shell game has no medium {value!r}, only its video. Use `doc_to_video: video`.")
        if self._local_root is None:
            return dataset_file(HUB_REPO, f"{self._subset}/{value}", revision=self._root.name)
        return self._folder / str(value)

    @cached_property
    def _root(self) -> Path:
        patterns = [f"{self._subset}/{name}" for name in self._file_names]
        return self._local_root or dataset_folder(HUB_REPO, patterns, self._revision)

    @cached_property
    def _folder(self) -> Path:
        """The set's folder: in the Hub's layout, in that of the authors' repository, or the root itself."""
        candidates = (self._root / self._subset, self._root / "vetbench" / self._subset, self._root)
        for folder in candidates:
            if any((folder / name).is_file() for name in self._file_names):
                return folder
        if self._local_root is None:
            raise UsageError(f"The data set {HUB_REPO} (offline: its cached part) has no {self._subset}/. {_CLONE}")
        names, places = " or ".join(self._file_names), ", ".join(map(str, candidates))
        raise UsageError(f"There is no {names} in any of {places}. {_CLONE}")

    @cached_property
    def _docs(self) -> list[PublishedDoc]:
        questions_path, metadata_path = (self._folder / name for name in self._file_names)
        metadata = read_metadata(metadata_path) if metadata_path.is_file() else {}
        if not questions_path.is_file():
            entries = [derive_question(entry, self._about == "start") for entry in metadata.values()]
            return [self._doc_of(entry, metadata, metadata_path, "Restore the file.") for entry in entries]
        entries = _read_questions(questions_path)
        hint = (
            f"Restore it, or remove it to derive the questions from {metadata_path.name}."
            if metadata
            else "Restore it."
        )
        if metadata and (unpaired := sorted(metadata.keys() ^ {entry["video"] for entry in entries})):
            raise UsageError(f"{questions_path}: Only it or the metadata have {', '.join(unpaired)}. {hint}")
        return [self._doc_of(entry, metadata, questions_path, hint) for entry in entries]

    @cached_property
    def _faults(self) -> str:
        """What is wrong with the set's videos. Of the Hub's, only those that were fetched can be looked at."""
        paths = (self._folder / doc["video"] for doc in self._docs)
        return list_faults(
            {path.name: [video_fault(path, _CLONE)] for path in paths if self._local_root or path.exists()}
        )

    def _doc_of(self, entry: QuestionEntry, metadata: Mapping[str, GameEntry], path: Path, hint: str) -> PublishedDoc:
        try:
            doc = published_doc(entry, metadata.get(entry["video"]))
            if not doc["options"]:
                raise DisagreementError("its question lists no options")
        except DisagreementError as error:
            raise UsageError(f"{path}: {entry['video']}: {error}. {hint}") from error
        # One folder given to a whole group must not be scored under every task's name.
        for what, wanted, found in (
            ("game", self._game, doc["task"]),
            ("number of swaps", self._swaps, swap_count(doc)),
            ("number of objects", self._objects, len(doc["options"])),
            ("moment asked about", self._about, "start" if asks_about_start(doc["question"]) else "end"),
        ):
            if wanted not in (found, None):
                raise UsageError(
                    f"{path}: The {what} is {found} in {doc['video']}, and {wanted} in this task. "
                    f"Set doc_source.path to a folder that holds {self._subset}/, or choose another task."
                )
        return doc


class DisagreementError(ValueError):
    """An entry contradicts itself or another entry. The caller adds the file and a hint."""


def check_entries(entries: Sequence[Any], path: Path, schema: str) -> None:
    """Raise `UsageError` unless the file at `path` has entries, and target fits the schema."""
    if not entries:
        raise UsageError(f"{path}: There are no records in it. Restore the file.")
    for number, entry in enumerate(entries, start=1):
        check_schema(ConfigNode(entry, {(): Place(f"{path}, record {number}")}), schema)


def read_metadata(path: Path) -> dict[str, GameEntry]:
    """Read and check `cup.json` or `card.json`, and give its entries by video."""
    check_entries(entries := read_json_rows(path, None), path, "vetbench_metadata")
    by_video: dict[str, GameEntry] = {}
    for entry in cast(list[GameEntry], entries):
        try:
            if by_video.setdefault(entry["video"], entry) is not entry:
                raise DisagreementError("it is listed twice")
            _targets(entry)
        except ValueError as error:
            raise UsageError(f"{path}: {entry['video']}: {error}. Restore the file.") from error
    return by_video


def derive_question(metadata: GameEntry, about_start: bool) -> QuestionEntry:
    """The entry that `QA.json` would have. If there are several balls, it asks about the first."""
    target, *others = _targets(metadata)
    name = _QUEEN if metadata["task"] == "card" else f"{target.name.lower()} ball" if others else "ball"
    question = write_question(metadata["task"], name, options_for(len(arrangements(metadata)[0])), about_start)
    slot = target.start if about_start and target.start is not None else target.end
    return {"video": metadata["video"], "question": question, "answer": ascii_uppercase[slot]}


def published_doc(entry: QuestionEntry, metadata: GameEntry | None) -> PublishedDoc:
    """The document for an entry of `QA.json` or of a result file. Raises `DisagreementError`.

    Its options are empty if neither the question nor the metadata give them.
    """
    asked: Mapping[str, object] = entry
    merged = {key: asked[key] for key in _QUESTION_KEYS if key in asked}
    for key, value in (metadata or {}).items():
        if key in _METADATA_KEYS and merged.setdefault(key, value) != value:
            raise DisagreementError(f"its {key} is {merged[key]!r}, but {value!r} in the metadata")
    doc = cast(PublishedDoc, merged)
    doc.setdefault("task", "cup" if re.search(r"\b(cup|ball)s?\b", doc["question"]) else "card")
    options = options_in(doc["question"]) or (options_for(len(arrangements(doc)[0])) if metadata else [])
    doc["options"], doc["answer"] = options, entry["answer"]
    if options and ascii_uppercase.index(doc["answer"]) >= len(options):
        raise DisagreementError(f"its answer is {doc['answer']}, but it has {len(options)} options")
    if "ground_truth" in doc and (start := _checked_target(doc).start) is not None:
        doc["start"] = start + 1
    doc["cluster"] = _cluster(doc)
    return doc


def subset_folder(game: str, swaps: int | None = None, objects: int | None = None, about: str = "end") -> str:
    """Where VET-Bench keeps its core set of a game, or an ablation."""
    if swaps is not None:
        return f"swap_count/{swaps}{'_start_of_the_video' if about == 'start' else ''}"
    return game if objects is None else f"object_count/{objects}"


def swap_count(doc: GameEntry) -> int | None:
    """The number of swaps, or None if it is unknown. Without metadata, the length of a video of cups gives it."""
    if "intermediate" in doc:
        return len(doc["intermediate"])
    if doc["task"] != "cup" or doc.get("fps") != _FPS:
        return None
    swaps, rest = divmod(doc.get("total_frames", 0) - _FRAMES_WITHOUT_SWAPS, _FRAMES_PER_SWAP)
    return int(swaps) if swaps >= 0 and not rest else None


class _Target(NamedTuple):
    """A ball or the queen, with its first slot, if that is known, and its last."""

    name: str
    start: int | None
    end: int


def _read_questions(path: Path) -> list[QuestionEntry]:
    check_entries(entries := read_json_rows(path, None), path, "vetbench_question")
    return cast(list[QuestionEntry], entries)


def _checked_target(doc: PublishedDoc) -> _Target:
    """The ball or card that the question asks about, once its options and answer are known to fit the game."""
    targets, options, answer = _targets(doc), doc["options"], ascii_uppercase.index(doc["answer"])
    objects = len(arrangements(doc)[0]) if "intermediate" in doc else None
    if len(targets) > 1 and options and all(f"{target.name}:" in options[answer] for target in targets):
        # `harness render` asks where all the balls are.
        places = objects and ", ".join(
            f"{target.name}: {options_for(objects)[target.end].lower()}" for target in targets
        )
        if places not in (options[answer], None):
            raise DisagreementError(f"its answer is {doc['answer']}, but the metadata give {places}")
        return targets[0]
    if objects not in (len(options), None):
        raise DisagreementError(f"it has {len(options)} options, but {objects} objects in the metadata")
    if len(targets) > 1 or doc["task"] == "card":
        targets = [target for target in targets if re.search(rf"(?i)\b{re.escape(target.name)}\b", doc["question"])]
    if len(targets) != 1:
        raise DisagreementError(f"its question must name {f'the {_QUEEN}' if doc['task'] == 'card' else 'one ball'}")
    right = targets[0].start if asks_about_start(doc["question"]) else targets[0].end
    if right is not None and right != answer:
        raise DisagreementError(f"its answer is {doc['answer']}, but the metadata give position {right + 1}")
    return targets[0]


def _targets(entry: GameEntry) -> list[_Target]:
    """The balls, or the queen. Where `intermediate` gives the swaps, undoing them gives the start."""
    ends = named_slots(entry["ground_truth"])
    if entry["task"] == "card" and QUEEN_OF_HEARTS not in dict(ends):
        raise DisagreementError(f"there is no {QUEEN_OF_HEARTS} among its cards")
    starts = [end if swap_count(entry) == 0 else None for _, end in ends]
    if "intermediate" in entry:
        rows = arrangements(entry)
        swaps = swaps_between(rows)
        starts = [follow(end, reversed(swaps)) for _, end in ends]
        stated = entry["initial"]
        derived = {(name, start) for (name, _), start in zip(ends, starts, strict=True)}
        if any(end >= len(rows[0]) for _, end in ends) or not (
            isinstance(stated, str) or {*named_slots(stated)} == derived
        ):
            raise DisagreementError("its swaps don't lead from `initial` to `ground_truth`")
    targets = [_Target(name, start, end) for (name, end), start in zip(ends, starts, strict=True)]
    if entry["task"] == "card":
        return [target._replace(name=_QUEEN) for target in targets if target.name == QUEEN_OF_HEARTS]
    return targets


def _cluster(doc: PublishedDoc) -> str | None:
    """A name for a game of cups with one swap or none, since a set repeats those in files whose bytes may differ.

    Longer games differ in their passing sides, so they get None.
    """
    if doc["task"] != "cup" or swap_count(doc) not in ((0, 1) if "intermediate" in doc else (0,)):
        return None
    return " ".join([*map(str, doc.get("intermediate", ())), doc["answer"]])
