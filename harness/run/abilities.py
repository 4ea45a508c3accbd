"""Refusing a task that a model can't do, before any request."""

from harness.api.messages import Text
from harness.api.model import Model, Person
from harness.models.hf.model import HFModel
from harness.task.dry_run import without_media
from harness.task.episode import Episode
from harness.task.task import Task

_EPISODES_SEEN = 12


def check_abilities(model: Model, task: Task) -> None:
    """Raise `UsageError` if the task needs probabilities or sight, and the model under test has none."""
    if task.needs_loglikelihoods and model.gives_loglikelihoods is not True:
        who = "a person" if isinstance(model, Person) else type(model).__name__
        other = (
            "To ask for a letter instead, remove output_type, show the options with {{ choices | lettered }}, and use "
            "the choice filter with exact_match."
            if task.config.output_type == "multiple_choice"
            else "To compare a written reply with the target instead, remove output_type, and use exact_match."
        )
        problem = f"{task.name} needs the probabilities of given texts, and {who} doesn't provide them. Use --model hf."
        raise task.spec.error(["output_type"], f"{problem} {other}")
    if isinstance(model, HFModel) and model.is_text_only and _shows_media(task):
        key = next(key for key in ("doc_to_video", "doc_to_image", "environment") if key in task.spec.data)
        problem = f"{task.name} shows images or video, and {model.name} reads only text."
        raise task.spec.error([key], f"{problem} Use a vision-language model, or a task without media.")


def _shows_media(task: Task) -> bool:
    """Only an environment knows what it will show, so the first turns of some episodes are looked at."""
    if task.is_question:
        return task.has_media
    episodes = (Episode(task, doc_id, 0, without_media(task.context)) for doc_id in task.doc_ids(_EPISODES_SEEN))
    turns = (exchange.turn for episode in episodes for exchange in episode.advance())
    parts = (part for turn in turns if not turn.guest for message in turn.messages for part in message.parts)
    return not all(isinstance(part, Text) for part in parts)
