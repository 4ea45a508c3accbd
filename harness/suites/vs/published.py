"""VS-Bench's published samples: their source, and the environments that ask them in their own words.

The samples come from the Hugging Face Hub or a local copy, as Parquet files. They are scored as ours are.
"""

import base64
import hashlib
import json
import logging
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, NotRequired, TypedDict, cast

import PIL.Image

from harness.api.environment import EnvContext, Turn
from harness.api.messages import Message, Text
from harness.api.source import Doc, Source
from harness.config.node import ConfigNode, Place
from harness.config.schema import check_schema
from harness.config.text_file import LFS_HINT, is_lfs_pointer
from harness.data.hub import dataset_folder
from harness.media.cache import cache_path, cached
from harness.scoring.actions import read_object
from harness.scoring.answers import find_brackets
from harness.suites.vs.games import Grade, Matrix, PerceptionGrader, entry, grade_matrix, is_same
from harness.suites.vs.games.knights_archers_zombies import BLANK_FIELD, FieldDescription, grade_field
from harness.suites.vs.questions import PerceptionEnvironment, PositionQuestion, ReasoningEnvironment
from harness.utils.errors import UsageError
from harness.utils.files import written_path

HUB_REPO = "VS-Bench/VS-Bench"
PINNED_REVISION = "30ef045024e1f4a778166f274767f6c8d354c676"

_TRACKS = ("reasoning", "text_reasoning", "perception")
_MOST_LEFT_OUT = 0.05
_BATCH_ROWS = 8
_BUFFER_BYTES = 2**20
_KIND, _SUFFIX = "vsbench", ".png"
_DOWNLOAD_AGAIN = "Download it again."

_MATRIX = "the matrix"
_LIST_OF_LISTS = re.compile(r"\[(?:\s|(?://|#)[^\n]{0,200}+\n)*+\[")
_KUHN_PARTS = 4

logger = logging.getLogger(__name__)


class VsBenchDoc(TypedDict):
    """One published sample. A reasoning sample has `actions` and `accepted`, and a perception sample has `label`."""

    game: str
    row: int
    system: str
    observation: str
    instructions: str
    pictures: list[str]
    """The SHA-256 of each picture, under which it is cached."""
    actions: NotRequired[list[str]]
    accepted: NotRequired[list[str]]
    label: NotRequired[object]


class VsBenchSource(Source):
    """`doc_source: {type: vsbench}`: the published samples of one game and track."""

    schema = "vsbench"
    needs_outside_data = True

    def __init__(
        self, folder: Path, game: str, track: str = "reasoning", path: str | None = None, revision: str | None = None
    ) -> None:
        if path is not None and revision is not None:
            raise UsageError("doc_source: A local copy has no revisions. Remove `path` or `revision`.")
        if track == "perception":
            _grader_of(game)  # Refused before anything is downloaded.
        self._game, self._track = game, track
        self._local_root = None if path is None else written_path(folder, path)
        self._revision = revision or PINNED_REVISION

    def __len__(self) -> int:
        return len(self._docs)

    def doc(self, index: int) -> VsBenchDoc:
        return self._docs[index]

    def locate(self, doc: Doc, value: Any) -> Path:
        if value not in doc["pictures"]:
            raise UsageError(f"This sample has no picture {value!r}. Use `doc_to_image: pictures`.")
        return _picture_path(value)

    @cached_property
    def _docs(self) -> list[VsBenchDoc]:
        path = self._find_file()
        docs = list(_read_docs(path, self._game, self._track))
        if unanswerable := [doc["row"] for doc in docs if doc.get("accepted") == []]:
            problem = f"{path}: In {len(unanswerable)} of {len(docs)} rows no `next_action` is a legal action"
            if len(unanswerable) > _MOST_LEFT_OUT * len(docs):
                raise UsageError(f"{problem}, first in row {unanswerable[0]}. Use the revision {PINNED_REVISION}.")
            logger.warning("%s. They are left out: %s.", problem, ", ".join(map(str, unanswerable)))
        return [doc for doc in docs if doc["row"] not in unanswerable]

    def _find_file(self) -> Path:
        name = f"{self._track}/{self._game}.parquet"
        root = self._local_root or dataset_folder(HUB_REPO, [name], self._revision)
        candidates = [root / name, root / "data" / name]
        # The first release had only reasoning, and no folders. One track's folder must not pass for another's.
        if self._track == (own if (own := root.resolve().name) in _TRACKS else "reasoning"):
            candidates += [folder / Path(name).name for folder in (root, root / "data")]
        if found := next((path for path in candidates if path.is_file()), None):
            return found
        hint = f"Set doc_source.path to a copy of the data set {HUB_REPO} that has it, or choose another task."
        if self._local_root is None:
            raise UsageError(f"The data set {HUB_REPO} (offline: its cached part) has no {name}. {hint}")
        raise UsageError(f"There is no {name} in {root}. {hint}")


class _PublishedQuestion(PositionQuestion):
    schema = "vsbench_question"
    dry_run_documents = None  # Any row may be the one that can't be scored.
    baseline_settings: ClassVar = {}  # Its prompts are the authors', and mention their pictures.

    def __init__(self, context: EnvContext, *, closing_line: str = "", pictures: bool = True) -> None:
        super().__init__(context, pictures=pictures)
        self._closing_line = closing_line

    def _messages(self, sample: VsBenchDoc) -> tuple[Message, ...]:
        pictures = [self._context.image(sample, sha256) for sha256 in sample["pictures"] if self._prompts.pictures]
        text = "\n\n".join(filter(None, [sample["observation"], sample["instructions"], self._closing_line]))
        system = [Message("system", (Text(sample["system"]),))] if sample["system"] else []
        return (*system, Message("user", (*pictures, Text(text))))


class PublishedReasoningEnvironment(_PublishedQuestion, ReasoningEnvironment):
    """Strategic reasoning on a published sample."""

    def _question(self, doc: Doc) -> Turn:
        sample = _published(doc, "accepted", "reasoning or text_reasoning")
        # Our games' other spellings belong to our own action labels.
        self._expect(sample["actions"], sample["accepted"], spellings=lambda _: ())
        return Turn(messages=self._messages(sample), actions=self._actions)


class PublishedPerceptionEnvironment(_PublishedQuestion, PerceptionEnvironment):
    """Perception on a published sample."""

    def _question(self, doc: Doc) -> Turn:
        sample = _published(doc, "label", "perception")
        self._expect(_grader_of(sample["game"]), sample)
        return Turn(messages=self._messages(sample))

    def _parse(self, text: str) -> Mapping[str, object] | None:
        return read_description(text, self._truth)


def _published(doc: Doc, answer_key: str, track: str) -> VsBenchDoc:
    if not {"instructions", answer_key} <= doc.keys():
        raise UsageError(f"environment: This environment needs doc_source type vsbench, with the track {track}.")
    return cast(VsBenchDoc, doc)


# Reading the Parquet files


def _read_docs(path: Path, game: str, track: str) -> Iterator[VsBenchDoc]:
    answers = ["label"] if track == "perception" else ["next_legal_actions", "next_action"]
    for number, raw in enumerate(_rows(path, ["prompt", *answers])):
        parsed = {key: _parsed(raw[key]) for key in answers}
        row = ConfigNode({"prompt": raw["prompt"], **parsed}, {(): Place(f"{path}, row {number}")})
        check_schema(row, "vsbench_row")
        prompt = row.data["prompt"]
        doc: VsBenchDoc = {
            "game": game,
            "row": number,
            "system": prompt["system"],
            "observation": prompt["observation"],
            "instructions": prompt["action"],
            "pictures": [] if track == "text_reasoning" else _store_pictures(row),
        }
        if track == "perception":
            doc["label"] = _label(row)
        else:
            doc["actions"], doc["accepted"] = _actions(row)
        yield doc


def _picture_path(sha256: str) -> Path:
    return cache_path(_KIND, sha256, _SUFFIX)


def _rows(path: Path, columns: list[str]) -> Iterator[dict[str, object]]:
    """The rows of a Parquet file. They are read a few at a time, since each holds its pictures."""
    import pyarrow.parquet  # type: ignore[import-untyped]

    try:
        with path.open("rb") as file:
            if is_lfs_pointer(file.read(_BUFFER_BYTES)):
                raise UsageError(f"{path}: This is a Git LFS pointer, not the data. {LFS_HINT}")
            table = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            if missing := [name for name in columns if name not in table.schema_arrow.names]:
                raise UsageError(
                    f"{path}: It has no column {', '.join(missing)}, but {', '.join(table.schema_arrow.names)}. "
                    "Only VS-Bench's published layout can be scored. Check doc_source.path and doc_source.track."
                )
            for batch in table.iter_batches(_BATCH_ROWS, columns=columns):
                yield from batch.to_pylist()
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise UsageError(f"{path}: Can't read this file ({str(error).rstrip('.')}). {_DOWNLOAD_AGAIN}") from error


def _parsed(value: Any) -> Any:
    """A column may hold JSON as text."""
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(value)
    return value


def _actions(row: ConfigNode) -> tuple[list[str], list[str]]:
    """The offered actions, and the right ones."""
    labels = {int(key): label for key, label in row.data["next_legal_actions"].items()}
    accepted = (labels[key] for key in row.data["next_action"] if key in labels)
    return list(dict.fromkeys(labels.values())), list(dict.fromkeys(accepted))


def _label(row: ConfigNode) -> object:
    try:
        json.dumps(row.data["label"], allow_nan=False)
    except (TypeError, ValueError) as error:
        raise row.error(["label"], f"Expected plain text and numbers ({error}). {_DOWNLOAD_AGAIN}") from error
    return row.data["label"]


def _store_pictures(row: ConfigNode) -> list[str]:
    place = ("prompt", "image_path")
    encoded = row.get(place)
    if not encoded or not isinstance(encoded, list):
        raise row.error(place, "Expected a list of PNG pictures in base64. Check doc_source.path and doc_source.track.")
    try:
        return [_store(base64.b64decode(text)) for text in encoded]
    except (OSError, ValueError, TypeError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise row.error(place, f"This is not a whole PNG picture in base64. {_DOWNLOAD_AGAIN}") from error


def _store(content: bytes) -> str:
    def write(path: Path) -> None:
        PIL.Image.open(BytesIO(content), formats=["PNG"]).verify()
        path.write_bytes(content)

    sha256 = hashlib.sha256(content).hexdigest()
    cached(_KIND, sha256, _SUFFIX, write)
    return sha256


# Grading perception. A grader's view is the whole sample. A label is used only if it has the expected shape, and if the
# sample's own prompt names its keys and symbols. Otherwise a right answer could be graded as wrong.


def _grader_of(game: str) -> PerceptionGrader[Any, Any]:
    if game not in _GRADERS:
        raise UsageError(
            f"doc_source: The layout of the published perception labels of {game} isn't known. {_hint(game)}"
        )
    return _GRADERS[game]


def read_description(text: str, truth: Mapping[str, object]) -> dict[str, object] | None:
    """Read a perception answer. A matrix is the last list of lists, since the key that it should have isn't known."""
    if _MATRIX in truth:
        places = [place for place, _ in find_brackets(text, "[]") if _LIST_OF_LISTS.match(text, place.start)]
        text = "".join(f'{{"{_MATRIX}": {text[place.start : place.stop]}}}' for place in places[-1:])
    return read_object(text, truth.keys())


@dataclass(frozen=True)
class _MatrixGrader(PerceptionGrader[VsBenchDoc, dict[str, Matrix]]):
    height: int
    width: int

    def truth(self, view: VsBenchDoc) -> dict[str, Matrix]:
        rows = _unwrapped(view["label"])
        if not (_is_list(rows, list, self.height) and all(_is_list(row, str | int, self.width) for row in rows)):
            raise _layout_error(view, f"a matrix of {self.height} by {self.width} symbols")
        rows = [[str(cell).strip() for cell in row] for row in rows]
        _check_prompt_names(view, (cell for row in rows for cell in row))
        return {_MATRIX: rows}

    def blank(self, view: VsBenchDoc) -> Mapping[str, object]:
        return {_MATRIX: [[_commonest(self.truth(view)[_MATRIX])] * self.width] * self.height}

    def grade(self, answer: Mapping[str, object], truth: dict[str, Matrix]) -> Grade:
        given, right = _capitals_marked(answer[_MATRIX]), _capitals_marked(truth[_MATRIX])
        return grade_matrix(given, right, background=[_commonest(right)])


class _KuhnGrader(PerceptionGrader[VsBenchDoc, Mapping[str, object]]):
    """Two cards and two counts of chips, under whatever keys the label has."""

    def truth(self, view: VsBenchDoc) -> Mapping[str, object]:
        label = _unwrapped(view["label"])
        parts = dict(_parts(label))
        if not (isinstance(label, dict) and _is_list(list(parts.values()), str | int | float, _KUHN_PARTS)):
            raise _layout_error(view, f"a mapping that holds {_KUHN_PARTS} values")
        _check_prompt_names(view, (word for path in parts for word in (*path, parts[path]) if isinstance(word, str)))
        return label

    def blank(self, view: VsBenchDoc) -> Mapping[str, object]:
        return dict.fromkeys(self.truth(view))

    def grade(self, answer: Mapping[str, object], truth: Mapping[str, object]) -> Grade:
        score = fmean(is_same(_unwrapped(entry(answer, *path)), right) for path, right in _parts(truth))
        return Grade(score, score)


class _FieldGrader(PerceptionGrader[VsBenchDoc, FieldDescription]):
    """The published labels of Knights Archers Zombies have the keys of our own, and are graded alike."""

    def truth(self, view: VsBenchDoc) -> FieldDescription:
        keys = BLANK_FIELD.keys()
        archer, knight, count, zombies = (entry(view["label"], key) for key in keys)
        archer, knight, count = map(_unwrapped, (archer, knight, count))
        if not (
            isinstance(count, int | float)
            and isinstance(zombies, list)
            and all(_is_list(place, int | float, 2) for place in (archer, knight, *zombies))
        ):
            raise _layout_error(view, f"a mapping of {', '.join(keys)}, with each place as [x, y]")
        _check_prompt_names(view, keys)
        return {"Archer": archer, "Knight": knight, "Zombies_count": count, "Zombies": zombies}

    def blank(self, view: VsBenchDoc) -> Mapping[str, object]:
        return BLANK_FIELD

    def grade(self, answer: Mapping[str, object], truth: FieldDescription) -> Grade:
        return grade_field(answer, truth)


_GRADERS: Mapping[str, PerceptionGrader[Any, Any]] = {
    "overcooked": _MatrixGrader(4, 5),
    "knights_archers_zombies": _FieldGrader(),
    "breakthrough": _MatrixGrader(8, 8),
    "kuhn_poker": _KuhnGrader(),
    "coin_dilemma": _MatrixGrader(5, 5),
    "monster_hunt": _MatrixGrader(5, 5),
    "battle_of_the_colors": _MatrixGrader(5, 5),
}
"""The files of the published data set whose label layout is known."""


def _unwrapped(value: Any) -> Any:
    """The value inside any lists or mappings that have only one item."""
    while isinstance(value, list | dict) and len(value) == 1:
        (value,) = value.values() if isinstance(value, dict) else value
    return value


def _parts(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Each leaf of a label, with its path."""
    if isinstance(bare := _unwrapped(value), list | dict):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts(part, (*path, key))
    else:
        yield path, bare


def _is_list(value: Any, kind: Any, length: int) -> bool:
    return isinstance(value, list) and len(value) == length and all(isinstance(item, kind) for item in value)


def _commonest(rows: Matrix) -> str:
    return Counter(cell for row in rows for cell in row).most_common(1)[0][0]


def _capitals_marked(rows: Any) -> list[list[Any]]:
    """`grade_matrix` ignores case, but here `r` and `R` may be two pieces."""
    return [[re.sub("(?=[A-Z])", "^", cell) if isinstance(cell, str) else cell for cell in row] for row in rows]


def _check_prompt_names(sample: VsBenchDoc, words: Iterable[str]) -> None:
    prompt = "\n".join([sample["system"], sample["observation"], sample["instructions"]])
    for word in dict.fromkeys(words):
        if not re.search(rf"(?<!\w){word}(?!\w)" if re.fullmatch(r"\w+", word) else re.escape(word), prompt):
            problem = f"The label has {reprlib.repr(word)}, which its prompt never names"
            raise UsageError(f"{problem}, so the form of a right answer isn't known. {_hint(sample['game'])}")


def _layout_error(sample: VsBenchDoc, expected: str) -> UsageError:
    return UsageError(f"The label is not {expected}, and no other layout is known. {_hint(sample['game'])}")


def _hint(game: str) -> str:
    return f"Run vs_{game}_perception instead, which makes its own samples."
