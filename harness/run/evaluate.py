"""A whole run: check everything, play every episode, score, save."""

import logging
import time
from collections import deque
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from tqdm import tqdm

from harness.api.errors import UsageError
from harness.api.model import Baseline, Model
from harness.run.episode import Episode
from harness.run.journal import Journal
from harness.run.output import Output, folder_name, without_secrets
from harness.run.players import BaselinePlayer, ModelPlayer
from harness.run.rehearsal import rehearse, without_media
from harness.run.results import build_results
from harness.run.samples import sample_lines
from harness.run.scheduler import Player, play
from harness.run.settings import Settings, as_json
from harness.run.task import Task, build_tasks

_RECORDED_PACKAGES = ("visual-harness", "lm-eval", "av", "bpy", "pillow", "torch", "transformers")

logger = logging.getLogger(__name__)

Arguments = str | Mapping[str, Any] | None


def simple_evaluate(
    model: str | Model,
    model_args: Arguments = None,
    tasks: str | Sequence[str | Path | Mapping[str, Any]] = (),
    *,
    limit: float | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    gen_kwargs: Arguments = None,
    video_args: Arguments = None,
    prompt: str | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int = 0,
    include_path: str | Path | Sequence[str | Path] | None = None,
    output_path: str | Path | None = "results",
    log_samples: bool = True,
    fresh: bool = False,
) -> dict[str, Any]:
    """`harness run` from Python. Each argument is the flag of the same name.

    `model` may also be a `harness.api.Model`, and a task may be a mapping with the keys of a task file. With
    `output_path=None` nothing is written, so nothing can be resumed.

    Returns what the results file holds and, unless `log_samples` is false, the lines of each task under "samples".
    A failed sample raises nothing: look at "failures". A wrong call or spec raises `harness.api.UsageError`.
    """
    given = dict(locals())
    instance = model if isinstance(model, Model) else None
    if instance is not None:
        if model_args or device or batch_size:
            raise UsageError("model_args, device and batch_size don't apply to a Model object. Set them on it.")
        given["model"] = type(instance).__name__
    results, samples = evaluate(Settings.check(given), instance)
    return results | {"samples": samples} if log_samples else results


def evaluate(settings: Settings, instance: Model | None = None) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The results, and the samples by task."""
    started = time.time()
    selection = settings.select()
    tasks = build_tasks(selection, settings.overrides)
    model = settings.create_model() if instance is None else instance
    for task in tasks:
        _check_ready(task, task.doc_ids(settings["limit"]), model)
    identity = as_json(model.identity()) if isinstance(model, Model) else {}
    output = Output.prepare(settings["output_path"], settings.model_name) if settings["output_path"] else None

    samples = _play_all(tasks, model, identity, settings, output)

    results = build_results(tasks, selection.groups, samples) | {
        "config": without_secrets(settings.values),
        "model_source": settings["model"],
        "model_name": settings.model_name,
        "model_name_sanitized": folder_name(settings.model_name),
        "model_identity": without_secrets(identity),
        "packages": {name: found.version for name in _RECORDED_PACKAGES for found in metadata.distributions(name=name)},
        "date": started,
        "total_evaluation_time_seconds": str(time.time() - started),
    }
    if output:
        logger.info("Saved %s, with the samples beside it.", output.write(results, samples))
    return results, samples


def _check_ready(task: Task, doc_ids: range, model: Model | Baseline) -> None:
    if isinstance(model, Model):
        model.check(task.generation_kwargs)
    deque(rehearse(task, doc_ids, without_media(task.stage)), maxlen=0)
    task.check_renderer(doc_ids)


def _play_all(
    tasks: Sequence[Task], model: Model | Baseline, identity: object, settings: Settings, output: Output | None
) -> dict[str, list[Any]]:
    wanted = [(task, doc_id) for task in tasks for doc_id in task.doc_ids(settings["limit"])]
    samples: dict[str, list[Any]] = {task.name: [] for task in tasks}
    with tqdm(total=len(wanted), desc="Episodes", unit="episode", smoothing=0, miniters=0) as progress:

        def show(tally: str) -> None:
            progress.set_postfix_str(f"requests: {tally}", refresh=False)
            progress.update(0)  # Redraws, but no faster than tqdm's usual pace.

        player: Player
        if isinstance(model, Baseline):
            player = BaselinePlayer(model)
        else:
            player = ModelPlayer(model, identity, Journal(output.journal if output else None), show)
            if settings["fresh"]:
                player.forget(wanted, settings["seed"])
        for episode in play((Episode(task, doc_id, settings["seed"]) for task, doc_id in wanted), player):
            if episode.error is not None:
                logger.error("%s, document %d failed: %s", episode.task.name, episode.doc_id, episode.error)
            samples[episode.task.name] += sample_lines(episode)
            progress.update()
    # Episodes end in an order that depends on the batch size.
    return {name: sorted(lines, key=lambda line: line["doc_id"]) for name, lines in samples.items()}
