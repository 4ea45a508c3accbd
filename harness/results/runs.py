"""The runs behind a table, whether they come from a folder, from files or from `simple_evaluate`."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path, PurePath
from typing import cast

from harness.api.records import Results, ResultsWithSamples, SampleRecord, metric_values
from harness.api.registry import MODELS
from harness.config.lm_eval_compat import MEANS
from harness.results.comparability import replicate_of, row_hash, with_inferred_hashes
from harness.results.leaderboard import LeaderboardEntry, leaderboard_entry
from harness.results.saved import SavedRun, is_scripted, is_unfinished, results_files
from harness.results.tables import score_of
from harness.scoring.macro import MacroAverage, mean_of
from harness.scoring.replicates import Observation
from harness.scoring.summary import shared_video
from harness.utils.errors import UsageError
from harness.utils.files import user_path
from harness.utils.hashing import digest

RunSource = str | os.PathLike[str] | Results
Runs = RunSource | Sequence[RunSource]
"""A folder of runs, a results file, what `simple_evaluate` returned, or several of these."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run. Its samples are read only when they are needed."""

    entry: LeaderboardEntry
    saved: SavedRun | None = None
    _observations: dict[tuple[str, str], list[Observation] | None] = field(default_factory=dict)

    @property
    def results(self) -> Results:
        """Its results, which always have `document_hashes`."""
        return self.entry.results

    @property
    def draw(self) -> tuple[int, int]:
        """Its replicate and its seed, which together decide all that is random in it."""
        return replicate_of(self.results), self.results["config"].get("seed", 0)

    @property
    def is_baseline(self) -> bool:
        """Whether it is a reference and no contestant: `oracle`, `random`, a person, or a benchmark's own solver."""
        source = self.results["model_source"]
        return source == "human" or source in MODELS.built_in.keys() - MODELS.core.keys() or is_scripted(self.results)

    def observations(self, task: str, measure: str) -> list[Observation] | None:
        """The episodes behind a task's "metric,filter". None if the samples are gone, or the score isn't their mean."""
        if (task, measure) not in self._observations:
            metric, _, pipeline = measure.partition(",")
            try:
                found = list(self._observe(self._samples(task, pipeline), task, metric))
            except UsageError as error:
                logger.warning("%s", error)
                found = []
            self._observations[task, measure] = found if self._is_mean_of(found, task, measure) else None
        return self._observations[task, measure]

    def _is_mean_of(self, found: Sequence[Observation], task: str, measure: str) -> bool:
        entries = self.results["configs"][task].get("metric_list") or ()
        named = (entry for entry in entries if entry.get("name", entry.get("metric")) == measure.partition(",")[0])
        if not found or any(entry.get("aggregation", "mean") not in MEANS for entry in named):
            return False
        # A metric may have an aggregation of its own that the task doesn't state.
        score = score_of(self.results, task, measure)
        scores, strata = [observed.score for observed in found], [observed.strata for observed in found]
        mean = mean_of(scores, strata, range(len(found))).value
        return score is not None and mean is not None and math.isclose(mean, score, abs_tol=1e-9)

    def _samples(self, task: str, pipeline: str) -> Iterable[SampleRecord]:
        if self.saved is not None:
            return self.saved.each_episode(task, pipeline)
        samples = cast(ResultsWithSamples, self.results).get("samples", {}).get(task, [])
        return sorted((sample for sample in samples if sample["filter"] == pipeline), key=lambda one: one["doc_id"])

    def _observe(self, samples: Iterable[SampleRecord], task: str, metric: str) -> Iterator[Observation]:
        config, macro = self.results["configs"][task], MacroAverage.from_results(self.results, task, metric)
        for sample in samples:
            if sample["error"] is None and isinstance(score := metric_values(sample).get(metric), int | float):
                # A generated document that keeps its id, such as a puzzle, is the same one in another drawing.
                name = sample["doc"].get("id") if "doc_source" in config else None
                yield Observation(
                    score=float(score),
                    document=row_hash(sample, config) if name is None else digest(config["doc_source"]["type"], name),
                    requests=_requests_digest(sample),
                    cluster=sample.get("cluster"),
                    scale=sample.get("scales", {}).get(metric, "fraction"),
                    strata=macro.strata(sample.get("breakdowns", {})),
                    video=shared_video(sample, config),
                )


def open_runs(runs: Runs) -> list[Run]:
    """The finished runs, oldest first. An unreadable one in a folder is left out with a warning."""
    sources = list(runs) if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    found: list[Run] = []
    for number, source in enumerate(sources, start=1):
        if isinstance(source, str | os.PathLike):
            path = user_path(os.fspath(source))
            # Several paths may each have a folder of the same name.
            place = PurePath(*(path if path.is_dir() else path.parent).parts[-2:]) if len(sources) > 1 else PurePath()
            found += [_moved(run, place / run.entry.folder) for run in _saved_runs(path)]
        elif isinstance(source, Mapping) and {"summary", "document_hashes", "model_name"} <= source.keys():
            found.append(Run(LeaderboardEntry(source, PurePath(f"run {number}"))))
        else:
            raise UsageError(f"Expected what simple_evaluate returns, or a path. Got a {type(source).__name__}.")
    if not found:
        raise UsageError("There are no runs to make a table of.")
    return sorted(found, key=lambda run: run.results["date"])


def with_known_documents(runs: Sequence[Run]) -> list[Run]:
    """The runs, with each unknown document hash inferred from the others."""
    inferred = with_inferred_hashes([run.results for run in runs])
    return [replace(run, entry=replace(run.entry, results=new)) for run, new in zip(runs, inferred, strict=True)]


def _saved_runs(path: Path) -> list[Run]:
    if not path.is_dir():
        saved = SavedRun.open(path)
        return [Run(leaderboard_entry(saved, saved.path.parent), saved)]
    runs = []
    for file in filterfalse(is_unfinished, results_files(path)):
        try:
            runs.append(Run(leaderboard_entry(saved := SavedRun.open(file), path), saved))
        except UsageError as error:
            logger.warning("Left out: %s", error)
    if not runs:
        raise UsageError(f"{path} holds no results. Give the --output_path of a finished run.")
    return runs


def _moved(run: Run, folder: PurePath) -> Run:
    return Run(replace(run.entry, folder=folder), run.saved)


def _requests_digest(sample: SampleRecord) -> str:
    parts = (part for request in sample["requests"] for message in request["messages"] for part in message["parts"])
    return digest([part["text"] if part["type"] == "text" else part["sha256"] for part in parts])
