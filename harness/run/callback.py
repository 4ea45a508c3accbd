"""A callback for transformers' `Trainer` that evaluates each checkpoint."""

import inspect
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback

from harness.config.arguments import parse_arguments
from harness.config.run import KeyValues
from harness.results.frames import score_rows
from harness.run.distributed import Ranks
from harness.run.evaluate import simple_evaluate
from harness.run.job import Job
from harness.run.python_settings import python_settings
from harness.utils.errors import HarnessError, UsageError, unknown_name

_PREFIX = "eval_harness/"

logger = logging.getLogger(__name__)


class EvaluationCallback(TrainerCallback):  # type: ignore[misc]
    """Evaluates the model whenever `trainer` saves it, and adds the scores to the trainer's logs.

    Use it as `trainer.add_callback(EvaluationCallback(trainer, tasks="vet_cup", limit=20))`. `arguments` are those of
    `simple_evaluate`. A task's score is `eval_harness/TASK`, and each metric is `eval_harness/TASK/METRIC`.
    By default, the processor is the trainer's `processing_class`, and the files go to `OUTPUT_DIR/harness`.

    A wrong task stops training before its first step. A later failure, such as a failed sample, is logged instead of
    the score. Training then continues, unless that score is `metric_for_best_model`. Under DDP, the processes share
    the work.
    """

    def __init__(self, trainer: Any, tasks: str | Sequence[str | Path | KeyValues], **arguments: Any) -> None:
        known = inspect.signature(simple_evaluate).parameters.keys() - {"model", "dry_run", "replicates"}
        for key in arguments.keys() - known:
            raise UsageError(f"EvaluationCallback: {unknown_name('argument', key, known)}")
        if trainer.args.save_strategy == "no":
            raise UsageError("EvaluationCallback evaluates checkpoints. Set save_strategy to 'steps' or 'epoch'.")
        self._trainer = trainer
        self._arguments = {
            "tasks": tasks,
            "processor": trainer.processing_class,
            "output_path": Path(trainer.args.output_dir, "harness"),
            "log_samples": False,
            **arguments,
        }
        self._evaluated_step: int | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """Check the tasks and the model now, not at the first checkpoint."""
        self._evaluated_step = None
        with python_settings({"model": self._trainer.model, **self._arguments}) as settings:
            Job(settings, Ranks())

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **_: Any) -> None:
        """If `metric_for_best_model` names one of our scores, the trainer looks for it in `metrics`."""
        if f"eval_{(args.metric_for_best_model or '').removeprefix('eval_')}".startswith(_PREFIX):
            metrics.update(self._evaluate(state.global_step))

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._evaluated_step != state.global_step:
            self._evaluate(state.global_step)

    def _evaluate(self, step: int) -> dict[str, float]:
        scores: dict[str, float] = {}
        try:
            scores = self._scores(step)
        except (HarnessError, OSError) as error:  # Training goes on, and the checkpoint can be evaluated later.
            logger.error("Step %d has no scores. %s", step, error)
        # Every process plays a share, but only the first gets the results.
        (scores,) = broadcast_object_list([scores])
        if scores:
            self._trainer.log(dict(scores))
        self._evaluated_step = step
        return scores

    def _scores(self, step: int) -> dict[str, float]:
        options = parse_arguments(self._arguments.get("model_args"), "model_args")
        name = f"{options.get('name') or Path(self._trainer.args.output_dir).resolve().name}/checkpoint-{step}"
        arguments: KeyValues = {**self._arguments, "model_args": options | {"name": name}}
        results = simple_evaluate(self._trainer.model, **arguments)
        scores: dict[str, float] = {}
        for row in score_rows(results) if results else ():
            if row.incomplete and row.is_main:
                reason = next((failure["error"] for failure in results["failures"]), "")
                logger.warning("Step %d: %s is incomplete, so it isn't logged. %s", step, row.task, reason)
            elif not row.incomplete and row.score is not None:
                key = f"{_PREFIX}{row.task}/{row.metric}"
                scores[f"{key},{row.filter}" if key in scores else key] = row.score
                scores |= {_PREFIX + row.task: row.score} if row.is_main else {}
        return scores
