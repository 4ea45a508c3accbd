"""Finding runs under a folder, and reading their files."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from harness.api.environment import Scale
from harness.api.model import Baseline
from harness.api.records import FORMAT_VERSION, JsonObject, Results, SampleRecord, metric_values
from harness.api.registry import MODELS
from harness.config.lm_eval_compat import MEANS
from harness.config.node import ConfigNode, Place
from harness.config.schema import check_schema
from harness.config.text_file import read_text
from harness.data.json_file import read_json_rows
from harness.results import sample_buffer, submission
from harness.results.checks import check_results, check_sample
from harness.results.comparability import row_hash, tasks_below
from harness.results.output import without_secrets
from harness.scoring.macro import MacroAverage, Strata
from harness.scoring.summary import shared_video
from harness.utils.errors import UsageError

THRESHOLD_FILE = "threshold.json"
"""Marks the folder of a threshold search. Its runs stop where the search chose, so they stay out of other rankings."""

TOURNAMENT_FILE = "tournament.json"
TOURNAMENTS_FILE = ".tournaments"
"""Marks the folder of tournaments. Their runs have other opponents, so they stay out too."""

_MAX_BYTES = 2**40
_KEYS_WITH_SETTINGS = ("config", "configs", "model_identity", "other_models")
_FOLDERS_BESIDE_RESULTS = ("journal", "episodes", submission.FOLDER)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d+")


class ScoredDocument(NamedTuple):
    """The little that a comparison of two runs needs of a sample."""

    doc_id: int
    score: float
    scale: Scale
    cluster: str | None
    video: str | None
    strata: Strata
    row_hash: str
    hashes: tuple[int, ...]
    """Python's `hash` of the digests of the prompt, the target and the media. It takes less memory than they do."""
    temperatures: tuple[float | None, ...]
    """Those that an API really used, which may not be the task's."""

    @classmethod
    def of(cls, sample: SampleRecord, results: Results, task: str) -> "ScoredDocument | None":
        """None if the episode failed, or if the task's own code gave it no number for the task's score."""
        (metric, _), config = first_measure(results, task), results["configs"][task]
        score = metric_values(sample).get(metric)
        if sample["error"] is not None or not isinstance(score, int | float):
            return None
        details = (request["reply"]["details"] for request in sample["requests"] if request["reply"])
        temperatures = (stated["temperature"] for stated in details if "temperature" in stated)
        return cls(
            doc_id=sample["doc_id"],
            score=float(score),
            scale=sample.get("scales", {}).get(metric, "fraction"),
            cluster=sample.get("cluster"),
            video=shared_video(sample, config),
            strata=MacroAverage.from_results(results, task, metric).strata(sample.get("breakdowns", {})),
            row_hash=row_hash(sample, config),
            hashes=(hash(sample["prompt_hash"]), hash(sample["target_hash"]), hash(sample["media_hash"])),
            temperatures=tuple({value for value in temperatures if isinstance(value, int | float | None)}),
        )


@dataclass(frozen=True)
class SavedRun:
    """A checked results file, with access to the samples files beside it."""

    path: Path
    results: Results

    @classmethod
    def open(cls, path: Path) -> "SavedRun":
        """Open a results file, a samples file beside one, or the newest results in a model's folder."""
        if path.is_dir():
            found = newest_runs(path)
            if len(found) != 1:
                folders = ", ".join(str(file.parent) for file in found)
                choices = f"Choose one of {folders}." if found else "Give the --output_path of a run."
                raise UsageError(f"{path} holds the results of {len(found)} models. {choices}")
            (path,) = found
        elif is_samples_file(path):
            path = min(path.parent.glob(f"*{_time(path)}.json"), default=path.with_name(f"results_{_time(path)}.json"))
        content = _parse(_read(path), Place(path))
        if "format_version" not in content:
            raise UsageError(f"{path}: Not a results file of harness. Give one named results_<time>.json.")
        results = check_results(content, path)
        # Earlier releases hid fewer secrets.
        results.update(without_secrets({key: content[key] for key in _KEYS_WITH_SETTINGS if key in content}))
        return cls(path, results)

    @property
    def tasks(self) -> list[str]:
        """The names of the run's tasks, without its groups."""
        return list(self.results["n-samples"])

    def tasks_below(self, name: str) -> list[str]:
        """A group's tasks at every depth, or else the task itself."""
        return tasks_below(self.results, name)

    def first_measure(self, task: str) -> tuple[str, str]:
        """The metric and the filter of the task's score."""
        return first_measure(self.results, task)

    def is_mean(self, task: str) -> bool:
        """Whether the task's score is a plain or macro mean of its documents' scores, as far as its config says."""
        metrics = self.results["configs"][task].get("metric_list")
        return not metrics or metrics[0].get("aggregation", "mean") in MEANS

    def spec(self, name: str) -> ConfigNode:
        """The config of a task or a group, as it ran."""
        return ConfigNode(dict(self.results["configs"][name]), {(): Place(self.path)})

    def samples_path(self, task: str) -> Path:
        return self.path.with_name(f"samples_{task}_{_time(self.path)}.jsonl")

    def episodes(self, task: str, pipeline: str | None = None) -> dict[int, SampleRecord]:
        """By document, the sample of each scored or failed episode for this filter, or else for the first filter."""
        samples = {}
        for sample in _read_samples(self.samples_path(task)):
            if sample["filter"] == (pipeline := pipeline or sample["filter"]):
                samples[sample["doc_id"]] = sample
        scored = sum(sample["error"] is None for sample in samples.values())
        self.check_counts(task, scored, failed=len(samples) - scored)
        return samples

    def each_episode(self, task: str, pipeline: str) -> Iterator[SampleRecord]:
        """The `episodes` in document order, for a reader that needs only one at a time."""
        yield from (sample for _, sample in sorted(self.episodes(task, pipeline).items()))

    def scored_documents(self, task: str) -> dict[int, ScoredDocument]:
        """By id, the documents that have a number for the task's score."""
        samples = self.episodes(task, self.first_measure(task)[1]).values()
        documents = (ScoredDocument.of(sample, self.results, task) for sample in samples)
        return {document.doc_id: document for document in documents if document}

    def check_counts(self, task: str, scored: int, failed: int) -> None:
        """Raise `UsageError` unless the counts that were found in the samples file are those of the results."""
        summary, path = self.results["summary"][task], self.samples_path(task)
        for kind, count, expected in (("scored", scored, summary["n"]), ("failed", failed, summary["errors"])):
            if count != expected:
                raise UsageError(f"{path} has {count} {kind} samples, but the run had {expected}. Restore the file.")


def first_measure(results: Results, task: str) -> tuple[str, str]:
    """The metric and the filter of a task's score."""
    metric, _, pipeline = next(iter(results["intervals"][task])).partition(",")
    return metric, pipeline


def is_scripted(results: Results) -> bool:
    """Whether the model is a `Baseline`, such as `oracle`. It replies without looking at the prompt or the media."""
    if results["model_identity"] or (source := results["model_source"]) not in MODELS.names():
        return False
    return isinstance(model := MODELS.get(source), type) and issubclass(model, Baseline)


def parse_sample(text: str | bytes, place: Place) -> SampleRecord:
    """One line of a samples file, parsed and checked. Raises `UsageError` if it is damaged."""
    return check_sample(_parse(text, place), place)


def newest_runs(folder: Path) -> list[Path]:
    """The newest results file in each folder under `folder`. A rescoring counts only where there is nothing else."""
    by_folder: dict[Path, list[Path]] = {}
    for path in sorted(filter(is_run_file, folder.rglob("*.json")), key=_time, reverse=True):
        if path.parent == folder or not _is_apart(path.parent):
            by_folder.setdefault(path.parent, []).append(path)
    return sorted(next(filterfalse(_is_rescoring, paths), paths[0]) for paths in by_folder.values())


def results_files(folder: Path) -> Iterator[Path]:
    """Every results file under a folder, with the initial results of each run under way. Links are followed."""
    return (path for path in saved_files(folder) if path.name not in (THRESHOLD_FILE, TOURNAMENT_FILE))


def saved_files(folder: Path) -> Iterator[Path]:
    """The `results_files` under a folder, and the file of each threshold search and tournament."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        if here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        buffers = (here / name for name in sorted(folders) if name.startswith(sample_buffer.PREFIX))
        yield from (buffer / sample_buffer.INITIAL_RESULTS for buffer in buffers if _is_live(buffer))
        yield from filter(is_run_file, (here / name for name in sorted(files) if name.endswith(".json")))
        skipped = _FOLDERS_BESIDE_RESULTS if any(is_run_file(here / name) for name in files) else ()
        below = sorted(name for name in folders if not (name.startswith(".") or name in skipped))
        apart = [name for name in below if _is_apart(here / name)]
        yield from (here / name for name in (THRESHOLD_FILE, TOURNAMENT_FILE) if name in files)
        for name in apart:
            yield from (here / name).glob(THRESHOLD_FILE)
            yield from sorted((here / name).glob(f"*/{TOURNAMENT_FILE}"))
        folders[:] = [name for name in below if name not in apart]


def read_checked(path: Path, schema: str) -> JsonObject:
    """The content of a saved JSON file. Raises `UsageError` unless it fits the shipped schema of this name."""
    check_schema(ConfigNode(content := _parse(_read(path), Place(path)), {(): Place(path)}), schema)
    return content


def is_unfinished(results_path: Path) -> bool:
    """Whether this is the initial results file of a run under way."""
    return results_path.name == sample_buffer.INITIAL_RESULTS


def model_folder(results_path: Path) -> Path:
    """The folder that holds a run's files, or that will hold them when it ends."""
    return results_path.parents[1] if is_unfinished(results_path) else results_path.parent


def is_run_file(path: Path) -> bool:
    """Whether the file's name holds a time, which is what ties a run's files together."""
    return bool(_time(path))


def is_samples_file(path: Path) -> bool:
    """Whether the file is named like a samples file."""
    return path.suffix == ".jsonl" and is_run_file(path)


def _is_apart(folder: Path) -> bool:
    marks = (folder / THRESHOLD_FILE, folder / TOURNAMENTS_FILE)
    return any(map(os.path.exists, marks))  # Unlike Path.exists, it takes a folder that can't be entered.


def _is_live(buffer: Path) -> bool:
    return (buffer / sample_buffer.INITIAL_RESULTS).exists() and sample_buffer.is_running(buffer)


def _is_rescoring(path: Path) -> bool:
    return "rescored" in _parse(_read(path), Place(path))


def _time(path: Path) -> str:
    found = _TIME.search(path.name)
    return found[0] if found else ""


def _read(path: Path) -> str:
    try:
        return read_text(path, _MAX_BYTES, "Restore the file.")
    except UsageError as error:
        if isinstance(error.__cause__, OSError):
            problem = f"Can't read it: {error.__cause__.strerror}. Keep a run's files together, under their names."
            raise UsageError(f"{path}: {problem}") from error
        raise


def _read_samples(path: Path) -> Iterator[SampleRecord]:
    text = _read(path)
    if re.match(r"\s*(?:\[|\{ *[\r\n])", text):  # Saved again as one list, or indented.
        yield from (check_sample(row, Place(path)) for row in read_json_rows(path, None))
        return
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1):
        if line.strip():
            yield parse_sample(line, Place(path, number))


def _parse(text: str | bytes, place: Place) -> JsonObject:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place}: Not valid JSON: {error}. Restore the file.") from error
    if not isinstance(content, dict):
        raise UsageError(f"{place}: Not a file that harness wrote.")
    if isinstance(content.get("format_version"), int) and content["format_version"] > FORMAT_VERSION:
        raise UsageError(f"{place}: A newer harness wrote this. Upgrade to open it.")
    return content
