"""A whole run: check everything, play every episode, score, save."""

import logging
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, cast

from harness.api.model import Model
from harness.api.records import Provenance, Results, ResultsWithSamples
from harness.config.run import LOGGER_SETTINGS, KeyValues, RunConfig
from harness.results.build import build_results
from harness.results.frames import ResultsDict
from harness.results.output import Output, folder_name, record_episodes, without_secrets
from harness.results.plots import plots
from harness.results.sample_buffer import open_buffer
from harness.results.samples import SampleStreams
from harness.run.distributed import Ranks
from harness.run.estimate import estimate
from harness.run.job import Job
from harness.run.journal import Journal
from harness.run.journal_index import RecentReplies
from harness.run.loggers import open_loggers
from harness.run.python_settings import python_settings
from harness.run.runner import Runner
from harness.run.signals import interrupting_signals
from harness.task.episode import OnRefusal
from harness.utils.files import atomic_path

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)

Arguments = str | KeyValues | None

_RECORDED_PACKAGES = (
    *("visual-harness", "lm-eval", "av", "bpy", "pillow", "torch", "transformers", "peft"),
    *("open_spiel", "ale-py", "pettingzoo", "mpe2"),
)


def simple_evaluate(
    model: "str | Model | torch.nn.Module",
    model_args: Arguments = None,
    tasks: str | Sequence[str | Path | KeyValues] = (),
    *,
    processor: object = None,
    limit: float | None = None,
    batch_size: int | str | None = None,
    device: str | None = None,
    gen_kwargs: Arguments = None,
    video_args: Arguments = None,
    prompt: str | None = None,
    num_fewshot: int | None = None,
    set: KeyValues | None = None,
    seed: int = 0,
    max_cost: float | None = None,
    on_refusal: OnRefusal = "fail",
    include_path: str | Path | Sequence[str | Path] | None = None,
    output_path: str | Path | None = "results",
    log_samples: bool = True,
    fresh: bool = False,
    dry_run: bool = False,
    batch_api: bool = False,
    wandb_args: Arguments = None,
    wandb_config_args: Arguments = None,
    loggers: Mapping[str, Arguments] | None = None,
) -> ResultsWithSamples:
    """Evaluate a model, as `harness run` does. Each argument is the flag of the same name.

    The `key=value` arguments also take a dict. A task may be a mapping with the keys of a task file. `loggers` maps
    each logger's name to its arguments. With `output_path=None` nothing is written, so nothing can be resumed.

    `model` is a name, a `harness.api.Model`, or a transformers model in memory. For a model in memory:

    - Pass its `processor` too. lm-eval's form, `model_args={"pretrained": model, "processor": processor}`, also works.
    - `model_args` also takes `name`, `processor_kwargs`, `too_long` and `cache_gb`.
    - Pass `prompt` if the model was trained on a prompt variant.
    - It runs on its own device and dtype. The model, the processor and the global random state are restored
      afterwards, even after an error.
    - Saved replies are reused only if the weights, the adapters' settings and the processor are unchanged. They are
      never reused if the model has your own hooks or modules. If you patch a library's class, pass `fresh=True`.

    Returns a dict with the content of the results file. Unless `log_samples` is false, "samples" holds each task's
    samples. A notebook shows the dict as a table, and its `to_dataframe()` gives a DataFrame. A copy or a pickle of it
    is a plain dict. Under a launcher, ranks other than 0 get an empty dict.

    With `dry_run=True` nothing is sent or written. The dict then has "notes", and `(low, high)` estimates under "tasks"
    and "total".

    A wrong argument or task raises `harness.api.UsageError`. A failed sample raises nothing: look at "failures".
    On the main thread, Ctrl-C, SIGTERM and SIGHUP save the replies in progress and then raise `KeyboardInterrupt`,
    unless your program handles those signals itself.
    """
    given = dict(locals())
    with python_settings(given) as settings:
        if dry_run:
            return cast("ResultsWithSamples", estimate([Job(settings, Ranks())])[0])
        results = evaluate(settings, with_samples=log_samples)
    return cast("ResultsWithSamples", ResultsDict(results or {}))


def evaluate(settings: RunConfig, with_samples: bool = False) -> Results | None:
    """Do a whole run, and return its results. Ranks other than 0 return None.

    Samples wait on disk, and are added to the results, under "samples", only if `with_samples` is true.
    """
    started = time.time()
    with interrupting_signals(), closing(Ranks.join()) as ranks:
        return run_job(Job(settings, ranks), with_samples=with_samples, started=started)[0]


def run_job(
    job: Job,
    *,
    with_samples: bool,
    started: float,
    recent: RecentReplies | None = None,
    spent_before: float = 0.0,
) -> tuple[Results | None, Path | None]:
    """Play, score and save a checked run. Returns its results and their file, which ranks other than 0 don't have.

    `recent` and `spent_before` come from the earlier runs of a study.
    """
    settings, path = job.settings, None
    if not job.is_leader:
        Runner(job).follow()
        return None, None
    output = Output.prepare(settings.output_path, settings.model_name) if settings.output_path else None
    folder, names = output.folder if output else None, [task.name for task in job.tasks]
    outline = results_of(job, dict.fromkeys(names, ()), started, spent=0.0)
    with open_buffer(folder, outline, job.request_sets()) as buffer, open_loggers(settings.all_loggers) as log:
        with closing(Runner(job)) as runner:
            store = runner.lead(Journal(output.journal if output else None, recent), buffer, spent_before)
            samples = {name: buffer.lines(name) for name in names}
            results = results_of(job, samples, started, store.spent)
            runner.show_results(results)
        if output:
            path = save(output, results, samples)
            record_episodes(output.folder, job.tasks, samples)
        log(results, samples)
        if with_samples:
            cast("ResultsWithSamples", results)["samples"] = {name: list(lines) for name, lines in samples.items()}
    return results, path


def submit_ahead(job: Job, recent: RecentReplies) -> None:
    """Submit a run's batches, for `run_job` to collect. Like a run, it waits for any that makes the same requests."""
    settings = job.settings
    assert settings.output_path
    output = Output.prepare(settings.output_path, settings.model_name)
    outline = results_of(job, {task.name: () for task in job.tasks}, time.time(), spent=0.0)
    with open_buffer(output.folder, outline, job.request_sets()):
        Runner(job).submit_ahead(Journal(output.journal, recent))


def results_of(job: Job, samples: SampleStreams, started: float, spent: float) -> Results:
    """Score a run's samples, and say how they were obtained."""
    settings = job.settings
    scores = build_results(job.tasks, job.groups, samples, settings.limit, job.asked_models)
    config = {name: value for name, value in settings.values.items() if name not in LOGGER_SETTINGS}
    models = {"config": config, "model_identity": job.identity, "other_models": job.other_identities}
    unsaved = {"model_args": settings.preset.model_args}, [task.spec.data for task in job.tasks]
    public = without_secrets(models, unsaved)
    provenance: Provenance = {
        "config": public["config"],
        "model_identity": public["model_identity"],
        "model_source": settings.preset.model,
        "packages": dict(_package_versions()),
        "total_evaluation_time_seconds": str(time.time() - started),
    }
    if commit := _git_commit():
        provenance["git_hash"] = commit
    if settings.label is not None:
        provenance["label"], provenance["replicate"] = public["config"]["label"], settings.replicate
    if job.other_identities:
        provenance["other_models"] = public["other_models"]
    return {
        **scores,
        **provenance,
        "model_name": settings.model_name,
        "model_name_sanitized": folder_name(settings.model_name),
        "date": started,
        "spent": spent if job.has_price else None,
    }


@cache
def _package_versions() -> Mapping[str, str]:
    return {name: found.version for name in _RECORDED_PACKAGES for found in metadata.distributions(name=name)}


def _git_commit() -> str | None:
    """The commit of the repository that holds the current folder, if there is one."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()
    return None


def save(output: Output, results: Results, samples: SampleStreams) -> Path:
    """Write a run's files, and return the results' path. Plots come last, so a fault in drawing can't lose a run."""
    path = output.write(results, samples)
    logger.info("Saved %s, with the samples beside it.", path)
    pictures = []
    for name, figure in plots(results):
        with atomic_path(picture := output.beside(path, f"plot_{name}", ".png")) as scratch:
            figure.savefig(scratch)
        pictures.append(picture)
    if pictures:
        many = f"{len(pictures)} plots: {output.beside(path, 'plot_*', '.png')}"
        logger.info("Drew %s", many if pictures[1:] else pictures[0])
    return path
