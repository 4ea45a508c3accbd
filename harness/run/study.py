"""Running a study: the whole grid is checked, and then each model's replicates are run in turn."""

import gc
import logging
import sys
import time
import traceback
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.api.records import Results
from harness.config.node import ConfigError
from harness.config.run import RunConfig
from harness.config.study import Study
from harness.models.api.batches import BatchModel
from harness.results.output import Output
from harness.run.batches import warn_of_uncollected
from harness.run.distributed import Ranks
from harness.run.evaluate import run_job, submit_ahead
from harness.run.job import Job
from harness.run.journal import Journal
from harness.run.journal_index import RecentReplies
from harness.run.signals import interrupting_signals
from harness.utils.errors import DiskError, HarnessError, UsageError, some_names
from harness.utils.redaction import Secrets

_OTHER_RANK = "The run failed in another process. See that process's output."

logger = logging.getLogger(__name__)


@dataclass
class StudyOutcome:
    """What came of a study."""

    runs: list[Results] = field(default_factory=list)
    """A run that wasn't saved has its samples."""
    paths: list[Path] = field(default_factory=list)
    """The results files, if there is an output path."""
    failures: dict[str, str] = field(default_factory=dict)
    """By label, the error that stopped a model."""
    spent: float = 0.0
    """US dollars, including what the models that failed had spent."""


def run_study(study: Study) -> StudyOutcome | None:
    """Run or resume every model and replicate. Ranks other than 0 return None."""
    outcome, recent = StudyOutcome(), RecentReplies()
    with interrupting_signals(), closing(Ranks.join()) as ranks, ExitStack() as at_end:
        at_end.callback(lambda: warn_of_uncollected(recent.batches.values()))
        grid = check_study(study, ranks, outcome.failures)
        if ranks.rank == 0:
            for label in grid:
                _prepare_output(grid[label], recent)
        total = sum(map(len, grid.values()))
        # Under --max_cost, a run's budget is known only when those before it have ended.
        if total > 1 and ranks.size == 1 and study[0][0].max_cost is None:
            for label in grid:
                _submit_batches(grid[label], recent)
        for label in list(grid):
            done = total - sum(map(len, grid.values()))
            holds_weights = any(job.has_local_model for job in grid[label])
            _run_model(deque(grid.pop(label)), (done, total), ranks, recent, outcome)
            if holds_weights:
                _free_memory()
    return outcome if ranks.rank == 0 else None


def check_study(study: Study, ranks: Ranks, failures: dict[str, str]) -> dict[str, list[Job]]:
    """The checked runs of each model that can start, by label. The errors of the others are put in `failures`.

    A mistake in the settings or the tasks raises `UsageError`, so that it is mended before any model is paid.
    """
    grid: dict[str, list[Job]] = {}
    with without_repeated_messages():
        study[0][0].select()
        for replicates in study:
            label = str(replicates[0].label)
            try:
                grid[label] = _jobs(replicates, ranks)
            except ConfigError as error:
                raise UsageError(f"For the model {label}:\n{error}") from error
            except Exception as error:  # noqa: BLE001 (reported below)
                failures[label] = _describe(error, replicates[0])
            if ranks.any(label in failures):
                grid.pop(label, None)
                failures.setdefault(label, _OTHER_RANK)
    if not grid:
        by_error = {error: [label for label in failures if failures[label] == error] for error in failures.values()}
        raise UsageError("\n".join(f"{', '.join(labels)}: {error}" for error, labels in by_error.items()))
    for label, problem in failures.items():
        if ranks.rank == 0 or problem != _OTHER_RANK:
            logger.error("%s is left out: %s", label, problem)
    if ranks.rank == 0:
        _warn_of_equal_replicates(grid)
    return grid


def _jobs(replicates: Sequence[RunConfig], ranks: Ranks) -> list[Job]:
    """The replicates share one model object, so that its weights are loaded once."""
    first = Job(replicates[0], ranks)
    return [first, *(Job(settings, ranks, first.model) for settings in replicates[1:])]


def _prepare_output(jobs: Sequence[Job], recent: RecentReplies) -> None:
    """`--fresh` voids every run's replies now. Otherwise an interrupted study would resume with some old ones."""
    settings = jobs[0].settings
    if settings.output_path:
        output = Output.prepare(settings.output_path, settings.model_name)
        if settings.fresh:
            journal = Journal(output.journal, recent)
            journal.start_afresh([episode for job in jobs for episode in job.find_episodes(journal)])


def _submit_batches(jobs: Sequence[Job], recent: RecentReplies) -> None:
    """Submit a model's batches now, so that the provider works on those of all runs at once."""
    try:
        for job in jobs:
            if job.settings.batch_api and isinstance(job.model, BatchModel):
                submit_ahead(job, recent)
    except Exception as error:  # noqa: BLE001 (the model's own run tries again, and reports it)
        logger.warning(
            "%s will submit its remaining batches when its own run starts. %s", jobs[0].settings.label, error
        )


def _run_model(
    jobs: deque[Job], progress: tuple[int, int], ranks: Ranks, recent: RecentReplies, outcome: StudyOutcome
) -> None:
    """Run a model's replicates, up to its first error. `progress` counts the study's earlier runs, and all of them."""
    label, (done, total) = str(jobs[0].settings.label), progress
    while jobs:
        job, runs_begun = jobs.popleft(), ranks.runs_begun
        if ranks.rank == 0:
            replicate = job.settings.replicate
            logger.info("Run %d of %d: %s, replicate %d", done + replicate + 1, total, label, replicate)
        try:
            results, path = run_job(
                job,
                with_samples=not job.settings.output_path,
                started=time.time(),
                recent=recent,
                spent_before=outcome.spent,
            )
        except Exception as error:
            # Every model would meet a full disk. And processes that didn't all begin the run are out of step.
            if isinstance(error, DiskError) or (ranks.size > 1 and ranks.runs_begun == runs_begun):
                raise
            outcome.failures[label] = _describe(error, job.settings)
            logger.error("%s failed: %s", label, outcome.failures[label])
            if ranks.rank > 0:
                ranks.leave()
        else:
            outcome.runs += [results] if results else []
            outcome.paths += [path] if path else []
        outcome.spent += job.spent
        if ranks.any(label in outcome.failures):
            outcome.failures.setdefault(label, _OTHER_RANK)
            return


def _describe(error: Exception, settings: RunConfig) -> str:
    """An error's message or, for a crash, its message and its traceback."""
    if isinstance(error, HarnessError):
        return str(error)
    frames = "".join(traceback.format_tb(error.__traceback__))
    message = Secrets(settings.values, {"model_args": settings.preset.model_args}).hide_in_error(str(error))
    return f"{type(error).__name__}: {message}\nTraceback (most recent call last):\n{frames}".rstrip()


def _free_memory() -> None:
    """Give back what a local model held, once nothing refers to it."""
    gc.collect()
    if torch := sys.modules.get("torch"):
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        elif torch.backends.mps.is_available():
            torch.mps.empty_cache()


def _warn_of_equal_replicates(grid: dict[str, list[Job]]) -> None:
    models: dict[tuple[str, ...], list[str]] = {}
    for label, jobs in grid.items():
        fixed = tuple(task.name for task in jobs[0].tasks if not (task.is_seeded or jobs[0].depends_on_seed(task)))
        if fixed and len(jobs) > 1:
            models.setdefault(fixed, []).append(label)
    for tasks, labels in models.items():
        logger.warning(
            "Replicates change nothing in %s for %s: the documents are fixed and nothing is sampled. Each reply is "
            "asked for once, and counts once. To sample, add --gen_kwargs temperature=1.",
            some_names(tasks),
            some_names(labels),
        )


class _FirstTimeOnly(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._seen
        self._seen.add(record.getMessage())
        return is_new


@contextmanager
def without_repeated_messages() -> Iterator[None]:
    """Every run checks the same tasks, and would give the same warnings."""
    with ExitStack() as filters:
        for handler in logging.getLogger("harness").handlers:
            handler.addFilter(once := _FirstTimeOnly())
            filters.callback(handler.removeFilter, once)
        yield
