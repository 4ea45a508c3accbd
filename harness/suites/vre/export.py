"""`harness export --format dataset`: our puzzles as a data set for `datasets`, with VRE-Bench's fields.

The pictures are `Image` columns, and the column types are ours. `--limit` and `--set` apply. The folder gets a card,
`README.md`, and the export refuses to replace a card that it didn't write.

Given a folder of runs, it fills two fields from the runs of the model `human`. Only a person's first finished play of
a puzzle counts, and only with the same boards, hidden values and `environment` settings as the export's.

- `human_explorations` has an entry for each person, with their name as `annotator_id`. Each of their `attempts` has
  `actions`, `rewards` and an empty `infos`. There are fewer than 10 if they stopped exploring. It is `[]` if nobody
  finished the puzzle.
- `human_difficulty` ranks the played puzzles by `mean_score`, averaged over people, in five equal bins. 1 is the
  easiest fifth, and ties go by `id`. It is null if nobody finished the puzzle. The bins are relative, so they say
  little until many puzzles have been played.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, TypedDict, cast

from harness.api.model import HUMAN
from harness.api.source import Source
from harness.config.flags import Flags, parse_flags
from harness.config.run import RunConfig
from harness.results.checks import checked
from harness.results.saved import SavedRun, is_unfinished, results_files
from harness.suites.vre.environment import PuzzleDetails
from harness.suites.vre.puzzle_file import Phase, PuzzleDoc, image_name
from harness.task.task import Task, build_tasks
from harness.utils.errors import UsageError
from harness.utils.files import atomic_path, user_path
from harness.utils.hashing import digest

_BINS = 5

_DATA_FILE = "data/test-00000-of-00001.parquet"
_TITLE = "# Hidden-rule puzzles from `harness`"
# The card lists no `configs`. With those, `load_dataset` gives its cached rows of any earlier folder of this name.
_CARD = """\
---
pretty_name: Hidden-rule puzzles
---

{title}

{count} puzzles of the task `{task}`, version {version}, drawn with seed {seed}.

**These are not VRE-Bench's puzzles.** Those that ship with `harness` were written by a language model. They share only
the taxonomy and the field names of `flowun/vre`, and scores on the two sets aren't comparable.

{people}

`hidden_rule` is the answer: keep it from a model under test. The rules' code isn't in this data set: `harness run`
plays and scores the puzzles.
"""
_NO_PEOPLE = "No people's records were given, so `human_difficulty` and `human_explorations` are empty."
_PEOPLE = """\
`human_explorations` holds records from `harness play` (participants: {people}; puzzles played: {played}).
`human_difficulty` ranks those puzzles alone by their mean checkpoint score, in five equal bins from 1 (easiest) to 5.
Both fields are empty for a puzzle that nobody finished."""

logger = logging.getLogger(__name__)


class _ImageCell(TypedDict):
    bytes: bytes
    path: str


class _Attempt(TypedDict):
    actions: list[str]
    rewards: list[int]
    infos: list[str]


class _Exploration(TypedDict):
    annotator_id: str
    attempts: list[_Attempt]


class _Row(TypedDict):
    """One puzzle of the data set. `_write_parquet` gives each column its Arrow type."""

    id: int
    exploration_image: _ImageCell
    test_image: _ImageCell
    exploration_image_description: str
    test_image_description: str
    hidden_rule: str
    layout: str
    control: str
    reward_source: str
    hidden_info: list[str]
    theme: str
    mechanics: list[str]
    human_difficulty: int | None
    human_explorations: list[_Exploration]


class _HumanIdentity(TypedDict):
    participant: str


class HumanRecord(NamedTuple):
    """One person's play of one puzzle."""

    attempts: list[_Attempt]
    mean_score: float


_HumanRecords = Mapping[int, Mapping[str, HumanRecord]]
"""The records by the puzzle's id, and then by participant."""


def export(flags: Flags, folder: Path) -> Iterator[Path]:
    """Write the data set and its card, and yield each file. The argument RUN, if given, holds people's runs."""
    if unused := sorted(flags.keys() & {"seed", "video_args", "exclude"}):
        raise UsageError(f"--format dataset doesn't take --{unused[0]}. For other boards, use --set doc_source.seed=N.")
    runs = flags.pop("run", None)
    settings = RunConfig.check(parse_flags(flags))
    task = _puzzle_task(build_tasks(settings.select(), settings.overrides))
    card = folder / "README.md"
    if card.exists() and _TITLE.encode() not in card.read_bytes():
        raise UsageError(f"{card}: The data set's card would replace this file. Choose another --output_path.")
    docs = [cast("PuzzleDoc", task.source.doc(doc_id)) for doc_id in task.doc_ids(settings.limit)]
    records = _read_records(user_path(runs), task, docs) if runs else {}
    bins = difficulties(records)
    rows = [_row(task.source, doc, records.get(doc["id"], {}), bins.get(doc["id"])) for doc in docs]
    with atomic_path(folder / _DATA_FILE) as scratch:
        _write_parquet(rows, scratch)
    yield folder / _DATA_FILE
    text = _CARD.format(
        title=_TITLE,
        count=len(rows),
        people=_PEOPLE.format(people=len(set().union(*records.values())), played=len(records))
        if records
        else _NO_PEOPLE,
        task=task.name,
        version=task.config.metadata.get("version", "N/A"),
        seed=task.spec.get(("doc_source", "seed")) or 0,
    )
    with atomic_path(card) as scratch:
        scratch.write_bytes(text.encode())
    yield card


def _puzzle_task(tasks: list[Task]) -> Task:
    if len(tasks) > 1 or tasks[0].spec.get(("doc_source", "type")) != "puzzles":
        names = ", ".join(task.name for task in tasks)
        raise UsageError(f"--format dataset writes one task of hidden-rule puzzles, not {names}. Give --tasks vre.")
    return tasks[0]


def _read_records(path: Path, task: Task, docs: Sequence[PuzzleDoc]) -> _HumanRecords:
    """Each person's first finished play of exactly these puzzles. In any later play they knew the rule."""
    files = [file for file in results_files(path) if not is_unfinished(file)] if path.is_dir() else [path]
    runs = [run for run in map(SavedRun.open, files) if run.results["model_source"] == HUMAN and task.name in run.tasks]
    ids = {digest(dict(doc)): doc["id"] for doc in docs}
    records: dict[int, dict[str, HumanRecord]] = {}
    for run in sorted(runs, key=lambda run: run.results["date"]):
        if run.results["configs"][task.name].get("environment") != task.config.environment:
            logger.warning("Left out %s, which was played with other `environment` settings.", run.path)
            continue
        participant = checked(run.results["model_identity"], _HumanIdentity, run.path)["participant"]
        for sample in run.episodes(task.name, task.filters[0]).values():
            if sample["error"] is None and sample["doc_hash"] in ids:
                record = _record(checked(sample["details"], PuzzleDetails, run.path))
                records.setdefault(ids[sample["doc_hash"]], {}).setdefault(participant, record)
    if not records:
        raise UsageError(
            f"{path}: No person has finished one of these puzzles of {task.name} there. Give the --output_path of "
            f"`harness play --tasks {task.name}` and the same --set, or leave out RUN."
        )
    return records


def _record(details: PuzzleDetails) -> HumanRecord:
    attempts: list[_Attempt] = [
        {"actions": attempt["actions"], "rewards": attempt["points"], "infos": []} for attempt in details["attempts"]
    ]
    return HumanRecord(attempts, fmean(details["checkpoint_scores"]))


def difficulties(records: _HumanRecords) -> dict[int, int]:
    """The difficulty of each played puzzle: 1 for the fifth with the highest mean scores, up to 5. Ties go by id."""
    means = {puzzle: fmean(record.mean_score for record in people.values()) for puzzle, people in records.items()}
    ranked = sorted(means, key=lambda puzzle: (-means[puzzle], puzzle))
    return {puzzle: 1 + _BINS * rank // len(ranked) for rank, puzzle in enumerate(ranked)}


def _row(source: Source, doc: PuzzleDoc, people: Mapping[str, HumanRecord], difficulty: int | None) -> _Row:
    def image(phase: Phase) -> _ImageCell:
        name = image_name(doc, phase)
        return {"bytes": source.locate(doc, name).read_bytes(), "path": name}

    return {
        "id": doc["id"],
        "exploration_image": image("exploration"),
        "test_image": image("test"),
        "exploration_image_description": doc["exploration_image_description"],
        "test_image_description": doc["test_image_description"],
        "hidden_rule": doc["hidden_rule"],
        "layout": doc["layout"],
        "control": doc["control"],
        "reward_source": doc["reward_source"],
        "hidden_info": doc["hidden_info"],
        "theme": doc["theme"],
        "mechanics": doc["mechanics"],
        "human_difficulty": difficulty,
        "human_explorations": [{"annotator_id": name, "attempts": people[name].attempts} for name in sorted(people)],
    }


def _write_parquet(rows: Sequence[Mapping[str, object]], path: Path) -> None:
    import datasets

    datasets.disable_progress_bars()
    text, integer = datasets.Value("string"), datasets.Value("int32")
    attempt = {"actions": [text], "rewards": [integer], "infos": [text]}
    features = datasets.Features(
        id=integer,
        exploration_image=datasets.Image(),
        test_image=datasets.Image(),
        exploration_image_description=text,
        test_image_description=text,
        hidden_rule=text,
        layout=text,
        control=text,
        reward_source=text,
        hidden_info=[text],
        theme=text,
        mechanics=[text],
        human_difficulty=integer,
        human_explorations=[{"annotator_id": text, "attempts": [attempt]}],
    )
    columns = {name: [row[name] for row in rows] for name in features}
    datasets.Dataset.from_dict(columns, features).to_parquet(path)
