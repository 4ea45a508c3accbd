"""Our puzzles as a data set that `datasets` loads, with the fields of VRE-Bench's card."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.api.source import Doc, Source
from harness.cli.flags import settings_from
from harness.media.files import atomic_path
from harness.run.task import Task, build_tasks

_DATA_FILE = "data/test-00000-of-00001.parquet"
_IMAGES = ("exploration_image", "test_image")
_TITLE = "# Hidden-rule puzzles from `harness`"
_CARD = """\
---
configs:
- config_name: default
  data_files:
  - split: test
    path: {data_file}
---

{title}

{count} puzzles of the task `{task}`, version {version}, drawn with seed {seed}.

**These are not VRE-Bench's puzzles.** Those that ship with `harness` were written by a language model. They share only
the taxonomy and the field names of `flowun/vre`, and scores on the two sets aren't comparable.

No people have played them, so `human_difficulty` and `human_explorations` are empty. `hidden_rule` is the answer: keep
it from a model under test. Actions and points aren't in this data set: `harness run` plays and scores the puzzles.
"""


def export(flags: dict[str, Any], folder: Path) -> Iterator[Path]:
    if "run" in flags:
        raise UsageError("--format dataset writes a task's puzzles, not a run. Leave out RUN, and give --tasks vre.")
    settings = settings_from(flags)
    task = _puzzle_task(build_tasks(settings.select(), settings.overrides))
    card = folder / "README.md"
    if card.exists() and _TITLE.encode() not in card.read_bytes():
        raise UsageError(f"{card}: The data set's card would replace this file. Choose another --output_path.")
    rows = [_row(task.source, task.source.doc(doc_id)) for doc_id in task.doc_ids(settings["limit"])]
    with atomic_path(folder / _DATA_FILE) as scratch:
        _write_parquet(rows, scratch)
    yield folder / _DATA_FILE
    text = _CARD.format(
        data_file=_DATA_FILE,
        title=_TITLE,
        count=len(rows),
        task=task.name,
        version=task.spec.data.get("metadata", {}).get("version", "N/A"),
        seed=task.spec.data["doc_source"].get("seed", 0),
    )
    with atomic_path(card) as scratch:
        scratch.write_bytes(text.encode())
    yield card


def _puzzle_task(tasks: list[Task]) -> Task:
    if len(tasks) > 1 or tasks[0].spec.data.get("doc_source", {}).get("type") != "puzzles":
        names = ", ".join(task.name for task in tasks)
        raise UsageError(f"--format dataset writes one task of hidden-rule puzzles, not {names}. Give --tasks vre.")
    return tasks[0]


def _row(source: Source, doc: Doc) -> dict[str, Any]:
    images = {key: {"bytes": source.locate(doc, doc[key]).read_bytes(), "path": doc[key]} for key in _IMAGES}
    return {**doc, **images, "human_explorations": []}


def _write_parquet(rows: list[dict[str, Any]], path: Path) -> None:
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
