"""The judge of saved replies: its saved verdicts and, if the command names a judge, that model with a journal.

A saved file never decides which model is paid, or which host gets a key. So a judge is asked only if
`--set judge.model` names it, and then it has none of the saved `model_args`.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from harness.api.messages import Message, Reply
from harness.api.model import Model
from harness.api.records import JsonObject, Provenance
from harness.config.catalog import YAML_SUFFIXES
from harness.config.judge import JUDGE, NAME_A_JUDGE, model_settings
from harness.config.overrides import Overrides
from harness.config.run import KeyValues
from harness.results.output import without_secrets
from harness.results.served_models import AskedModels
from harness.run.journal import Journal
from harness.run.other_models import OtherModel, load_other_models
from harness.run.players import player_for
from harness.run.scheduler import Call, Pending, Player
from harness.run.store import RunStore
from harness.task.episode import Episode, Exchange
from harness.task.judge import lacks_verdict
from harness.task.task import Task
from harness.utils.errors import UsageError
from harness.utils.redaction import Secrets

Judgements = Mapping[tuple[Message, ...], Reply]
"""The saved replies of an episode's judge, by the messages that it was sent."""

logger = logging.getLogger(__name__)


class Judging:
    """The judges of the tasks of one saved run."""

    def __init__(
        self,
        tasks: Sequence[Task],
        assignments: KeyValues,
        about: Provenance,
        journal: Path | None,
        max_cost: float | None,
    ) -> None:
        """Raise `UsageError` if a judge that the command names can't be asked. `about` is the saved run's."""
        changed = [task for task in tasks if _has_new_judge(task, assignments)]
        self._replaced = {
            task.name for task in tasks if task in changed or (task.is_question and not task.config.judge)
        }
        loaded = load_other_models(changed, Overrides())
        self._judges: dict[str, OtherModel] = {task: named[JUDGE] for task, named in loaded.items() if named}
        self._saved_identities = about.get("other_models") or {}
        self._journal, self._max_cost = journal, max_cost
        self._secrets = Secrets([task.spec.data for task in changed])
        self._models = [judge.model for judge in self._judges.values() if isinstance(judge.model, Model)]
        if max_cost is not None and not all(model.has_price or model.is_local for model in self._models):
            hint = "Add input_price and output_price to judge.model_args."
            raise UsageError(f"--max_cost needs the judge's prices. {hint}")

    @cached_property
    def identities(self) -> dict[str, dict[str, JsonObject]]:
        """The new value of `other_models`."""
        kept = {task: seats for task, seats in self._saved_identities.items() if task not in self._replaced}
        new = {"other_models": {task: {JUDGE: judge.identity} for task, judge in self._judges.items()}}
        return {**kept, **self._secrets.hide_in_settings(without_secrets(new))["other_models"]}

    @property
    def spent(self) -> float | None:
        """US dollars, or None if no judge with a price was named."""
        return self._store.spent if any(model.has_price for model in self._models) else None

    def player(self, task: Task, saved: Mapping[int, Judgements]) -> Player:
        """The player of a task's judge. `saved` is by document."""
        if (judge := self._judges.get(task.name)) is None:
            return _SavedJudge(saved, None)
        live = player_for(judge.model, judge.identity, self._store, self._secrets)
        return _SavedJudge(saved if self._is_the_saved_judge(task) else {}, live)

    def log_total(self) -> None:
        """Say what the judges were asked, if any could be."""
        if self._models:
            logger.info("%s", self._store.total())
            if not self._store.may_ask():
                logger.warning("Reached --max_cost. Run the command again to resume.")

    def _is_the_saved_judge(self, task: Task) -> bool:
        before, now = (model_settings(spec) for spec in (task.written_spec, task.spec))
        is_same_call = all(before.get(key) == now.get(key) for key in ("model", "gen_kwargs"))
        # A preset file may have been edited since, and `resume: false` reuses nothing.
        may_reuse = task.config.resume and not str(now["model"]).lower().endswith(YAML_SUFFIXES)
        return may_reuse and is_same_call and self.identities[task.name] == self._saved_identities.get(task.name)

    @cached_property
    def _store(self) -> RunStore:
        return RunStore(
            Journal(self._journal),
            None,
            tqdm(disable=True),
            asked_models=AskedModels({}, {}),
            episode_ids={},
            max_cost=self._max_cost,
            on_refusal="fail",
        )


def _has_new_judge(task: Task, assignments: KeyValues) -> bool:
    """Whether `--set` names, changes or removes the model of a task's judge."""
    now = model_settings(task.spec)
    if now.get("model") and assignments.keys() & {JUDGE, "judge.model"}:
        return True
    is_changed = task.is_question and now != model_settings(task.written_spec)
    if is_changed and now.get("model"):
        raise UsageError(f"--set: To change a judge's settings, name it again with {NAME_A_JUDGE}.")
    return is_changed


@dataclass(eq=False)
class _SavedJudge:
    """A player that gives a judge's saved reply to the same messages, and leaves the rest to the `live` one."""

    saved: Mapping[int, Judgements]
    live: Player | None

    def __post_init__(self) -> None:
        self.num_concurrent = self.live.num_concurrent if self.live else 1

    @property
    def batch_size(self) -> int:
        return self.live.batch_size if self.live else 1

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        reply = self.saved.get(episode.doc_id, {}).get(exchange.request.messages)
        if self.live is None and reply is None:
            raise UsageError(
                f"{episode.task.name}, document {episode.doc_id}: The saved run has no verdict for these settings. "
                f"To ask a judge, name it with {NAME_A_JUDGE}, and give its judge.model_args too."
            )
        if self.live is None or (reply and not lacks_verdict(episode.environment, exchange.turn, reply)):
            return reply
        return self.live.recall(episode, exchange)

    def may_ask(self) -> bool:
        return self.live is not None and self.live.may_ask()

    def ask(self, batch: Sequence[Pending]) -> Call:
        assert self.live is not None
        return self.live.ask(batch)

    def cancel(self) -> bool:
        return self.live is not None and self.live.cancel()
