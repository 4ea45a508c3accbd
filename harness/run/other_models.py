"""The other models in a run: judges, and those that a task seats beside the model under test."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from harness.api.model import Baseline, Model, Person
from harness.api.records import JsonObject
from harness.config.judge import JUDGE, NAME_A_JUDGE, is_about_judge_model, judge_generation_kwargs
from harness.config.overrides import Overrides
from harness.config.run import KeyValues, RunConfig, as_json
from harness.models.api.base import ApiModel
from harness.task.task import Task
from harness.utils.errors import UsageError
from harness.utils.hashing import digest

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class OtherModel:
    """A model that a task seats beside the one under test."""

    model: Model | Baseline
    identity: JsonObject


OtherModels = Mapping[str, Mapping[str, OtherModel]]
"""By the task's name, and then by the name in `Turn.guest`."""


def check_model(model: Model, generation_kwargs: KeyValues, *, dry_run: bool) -> None:
    """Raise `UsageError` unless the model can be asked with these settings. A dry run needs no API key."""
    if isinstance(model, ApiModel):
        model.needs_key = not dry_run
    model.check(generation_kwargs)


def load_other_models(tasks: Sequence[Task], overrides: Overrides, *, dry_run: bool = False) -> OtherModels:
    """Build the other models that the tasks seat, and their judges, each only once.

    Each gets the generation settings of its own preset, and none of those of the model under test.
    """
    built: dict[str, OtherModel] = {}
    by_task: dict[str, dict[str, OtherModel]] = {task.name: {} for task in tasks}
    for task in tasks:
        for name, given in _other_model_settings(task, overrides).items():
            try:
                settings = RunConfig.check(given)
                if (key := digest(settings.model, settings.model_args)) not in built:
                    model = settings.create_model()
                    built[key] = OtherModel(model, as_json(model.identity()) if isinstance(model, Model) else {})
                task.other_model_kwargs[name] = _generation_kwargs(task, settings, overrides)
                if isinstance(model := built[key].model, Model):
                    check_model(model, task.other_model_kwargs[name], dry_run=dry_run)
                if task.is_question and (isinstance(model, Person) or settings.model == "random"):
                    raise UsageError(f"{settings.model} can't be a judge. Name a model.")
            except UsageError as error:
                if task.is_question:
                    problem = str(error).replace("--model_args ", "--set judge.model_args.")
                    problem = problem.replace("--model_args", "judge.model_args")
                    raise task.spec.error([JUDGE, "model"], f"For the judge: {problem}") from error
                raise task.spec.error(["environment", "seats"], f"For the seat of {name}: {error}") from error
            by_task[task.name][name] = built[key]
    if any(map(is_about_judge_model, overrides.assignments)) and not any(task.config.judge for task in tasks):
        logger.warning("--set: None of these tasks has a judge, so naming one changes nothing.")
    return by_task


def _other_model_settings(task: Task, overrides: Overrides) -> Mapping[str, KeyValues]:
    if not task.is_question:
        return task.new_environment(task.context).other_models
    if (judge := task.config.judge) is None:
        return {}
    if model := judge.get("model"):
        return {JUDGE: {"model": model, "model_args": judge.get("model_args", {})}}
    if judge.get("reads") == "unparsed":
        return {}
    if overrides.is_baseline:  # Its replies are bare answers, which exact match judges well enough.
        return {JUDGE: {"model": "oracle"}}
    raise task.spec.error([JUDGE], f"{task.name} can't be scored without a judge. Name one with {NAME_A_JUDGE}.")


def _generation_kwargs(task: Task, settings: RunConfig, overrides: Overrides) -> KeyValues:
    if task.is_question:
        return judge_generation_kwargs(task.config, settings.preset.generation_kwargs)
    own = replace(overrides, preset_kwargs=settings.preset.generation_kwargs, gen_kwargs=settings.gen_kwargs)
    return Task(task.written_spec, own).generation_kwargs
