"""Running a tournament: an ordinary run for each pair of players in each game, and then the ratings.

All the runs share one folder and one journal. So a model's reply serves it against every opponent, in either role.
"""

import logging
import re
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import combinations
from pathlib import Path
from typing import ClassVar, NamedTuple, cast

from harness.api.model import Baseline, Model, Person
from harness.api.records import ResultsWithSamples, SampleRecord
from harness.api.registry import MODELS, REFEREES
from harness.config.generation import setting_path
from harness.config.node import ConfigNode
from harness.config.run import RunConfig
from harness.config.selection import Selection
from harness.config.study import Study
from harness.results.output import Output
from harness.results.saved import TOURNAMENTS_FILE
from harness.results.tournament import PairingRecord, TournamentResult, rate_players, save_tournament
from harness.run.distributed import Ranks
from harness.run.estimate import Amounts, CostEstimate, add_up, estimate
from harness.run.evaluate import run_job
from harness.run.job import Job
from harness.run.journal import Journal
from harness.run.journal_index import RecentReplies
from harness.run.other_models import OtherModel
from harness.run.study import check_study
from harness.scoring.ratings import MatchResult
from harness.task.task import Task
from harness.utils.errors import DiskError, HarnessError, UsageError, some_names
from harness.utils.files import user_path
from harness.utils.hashing import digest

FOLDER = "tournaments"

logger = logging.getLogger(__name__)


class EpisodeResult(NamedTuple):
    """What a tournament needs of a finished episode. Each pair is the model under test's, and then its opponent's."""

    returns: tuple[float, float]
    moves: tuple[int, int]
    fallbacks: tuple[int, int]
    """The moves that were played for a model, because it named no legal one."""
    history: object
    """JSON that is equal for two episodes if they had the same deal and went the same way."""


class Referee(ABC):
    """The base class of the entries of `REFEREES`. Each is named after an environment, and knows how to seat it."""

    default_tasks: ClassVar[Sequence[str]]
    reserved_keys: ClassVar[Sequence[str]]
    """The keys of a task that `--set` must leave to the tournament."""
    episodes_per_match: int
    """So many consecutive episodes give both players the same seats and the same luck."""
    fixed_points: Mapping[str, float]
    """The rating of each scripted player."""

    @abstractmethod
    def __init__(self, spec: ConfigNode) -> None:
        """Raise `UsageError`, with the reason alone, if the task doesn't suit a tournament."""

    @abstractmethod
    def assignments(self, matches: int, own: Task, opponent: str | tuple[RunConfig, Task]) -> dict[str, object]:
        """The `--set` of a run against a scripted player, or against a model with its own settings and prompt."""

    @abstractmethod
    def read(self, sample: SampleRecord) -> EpisodeResult:
        """The result of an episode that didn't fail."""


@dataclass(frozen=True)
class _Pairing:
    """Two players in one game. `first` is the model under test of their run."""

    task: str
    first: str
    second: str
    job: Job


def default_tasks() -> list[str]:
    """The games that a tournament plays unless it is given some."""
    tasks = [task for name in REFEREES.names() for task in REFEREES.get(name).default_tasks]
    if not tasks:
        raise UsageError("A tournament needs two-player games, and no installed suite has any.")
    return tasks


class Tournament:
    """A checked tournament. Each model is built once, so that its weights are loaded once."""

    def __init__(self, study: Study, matches: int) -> None:
        """Raise `UsageError` for any fault that shows before a model is paid."""
        self.settings, self._matches = study[0][0], matches
        self.failures: dict[str, str] = {}
        """The error that stopped each model, or each pair of them."""
        self._started = time.time()
        _check_settings(study)
        self._folder = user_path(self.settings.output_path or "") / FOLDER
        self._selection = self.settings.select()
        self._referees = _referees(self._selection, self.settings)
        entrants = _entrants(study, {name for referee in self._referees.values() for name in referee.fixed_points})
        self._models = [str(replicates[0].label) for replicates in entrants]
        self._solo = {label: job for label, (job,) in check_study(entrants, Ranks(), self.failures).items()}
        """Each model's ordinary run of the games, which is never played. It has the model, and its own prompts."""
        built: dict[str, Model | Baseline] = {}
        for job in self._solo.values():  # Entries that differ only in their prompts or sampling share their weights.
            own = job.settings
            job.model = built.setdefault(digest(own.model, own.model_args, own.device, own.batch_size), job.model)
        self._pairings = list(self._pair_up())

    def estimate(self) -> CostEstimate:
        """A dry run, with a row for each pair of players."""
        amounts: dict[str, list[Amounts]] = defaultdict(list)
        notes = []
        for pairing in self._pairings:  # The cap is on the total, below.
            pairing.job.settings = replace(pairing.job.settings, max_cost=None, label=pairing.first)
        for pairing, part in zip(self._pairings, estimate(pairing.job for pairing in self._pairings), strict=True):
            is_scripted = pairing.second not in self._solo
            amounts[f"{pairing.first} vs {'scripted players' if is_scripted else pairing.second}"].append(part["total"])
            if is_scripted:  # The other runs would say the same, of models without their labels.
                notes += [re.sub(r"--limit \d+", "--matches 2", note) for note in part["notes"]]
        rows = {name: add_up(parts) for name, parts in amounts.items()}
        total, cap = add_up(rows.values()), self.settings.max_cost
        if cap is not None and total["cost"] and cap < total["cost"].high:
            notes.append(f"--max_cost {cap:g} {'is' if cap < total['cost'].low else 'may be'} too low to finish.")
        title = f"{self._matches} matches for each pair in {', '.join(self._referees)}"
        return {"model_name": title, "tasks": rows, "total": total, "notes": notes}

    def run(self) -> tuple[TournamentResult, Path]:
        """Play or resume every pairing, and save the ratings. Returns them, and their file."""
        output, recent = Output.prepare(self._folder / "results.json", ""), RecentReplies()
        (output.folder / TOURNAMENTS_FILE).touch()
        if self.settings.fresh:  # All now, or an interrupted tournament would resume with some old replies.
            journal = Journal(output.journal, recent)
            journal.start_afresh([episode for one in self._pairings for episode in one.job.find_episodes(journal)])
        records, matches = [], {task: list[MatchResult]() for task in self._referees}
        for number, pairing in enumerate(self._pairings, start=1):
            name = pairing.job.settings.label
            logger.info("Pairing %d of %d: %s, in %s", number, len(self._pairings), name, pairing.task)
            samples, path = self._play(pairing, recent)
            record, finished = self._score(pairing, samples, path)
            records.append(record)
            matches[pairing.task] += finished
        fixed = {task: referee.fixed_points for task, referee in self._referees.items()}
        result: TournamentResult = {
            "format_version": 1,
            "date": self._started,
            "seed": self.settings.seed,
            "tasks": list(self._referees),
            "matches": self._matches,
            "incomplete": bool(self.failures) or any(record["missing"] for record in records),
            "spent": self._spent if any(job.has_price for job in self._solo.values()) else None,
            "players": rate_players(self._models, matches, fixed),
            "pairings": records,
        }
        return result, save_tournament(output.folder / f"{datetime.now():%Y-%m-%dT%H-%M-%S.%f}", result)

    @property
    def _spent(self) -> float:
        return sum(pairing.job.spent for pairing in self._pairings)

    def _pair_up(self) -> Iterator[_Pairing]:
        """The scripted players come first, where an error can only be one model's."""
        for label in self._solo:
            for task, referee in self._referees.items():
                yield from (self._pairing(task, label, name) for name in referee.fixed_points)
        for pair in combinations(self._solo, 2):
            for task in self._referees:
                # The journal's keys depend on who is first, so that must not depend on the labels or their order.
                (_, first), (_, second) = sorted((self._fingerprint(label, task), label) for label in pair)
                yield self._pairing(task, first, second)

    def _own_task(self, label: str, task: str) -> Task:
        return next(own for own in self._solo[label].tasks if own.name == task)

    def _fingerprint(self, label: str, task: str) -> str:
        own = self._own_task(label, task)
        return digest(self._solo[label].identity, own.generation_kwargs, own.prompt)

    def _pairing(self, task: str, first: str, second: str) -> _Pairing:
        own, other = self._solo[first], self._solo.get(second)
        opponent = (other.settings, self._own_task(second, task)) if other else second
        seating = self._referees[task].assignments(self._matches, self._own_task(first, task), opponent)
        changes = {
            "tasks": [task],
            "set": {**(own.settings.set or {}), **seating},
            "label": f"{first} vs {second}",
            "output_path": str(self._folder / "results.json"),
        }
        settings = replace(own.settings, **changes, values={**own.settings.values, **changes})  # type: ignore[arg-type]
        job = Job(settings, Ranks(), own.model, Selection(self._selection.catalog, {task: self._selection.tasks[task]}))
        if other:
            (seat,) = job.other_models[task]
            job.other_models = {task: {seat: OtherModel(other.model, other.identity)}}
            job.other_identities[task][seat] = other.identity
            job.tasks[0].other_model_kwargs[seat] = self._own_task(second, task).generation_kwargs
        return _Pairing(task, first, second, job)

    def _play(self, pairing: _Pairing, recent: RecentReplies) -> tuple[Sequence[SampleRecord], Path | None]:
        """The samples and the results file of a pairing's run. An error stops only those whom it concerns."""
        if not self.failures.keys().isdisjoint((pairing.first, pairing.second)):
            return [], None
        try:
            results, path = run_job(
                pairing.job, with_samples=True, started=time.time(), recent=recent, spent_before=self._spent
            )
        except DiskError:
            raise
        except HarnessError as error:
            name = str(pairing.job.settings.label) if pairing.second in self._solo else pairing.first
            self.failures[name] = str(error)
            logger.error("%s failed: %s", name, error)
            return [], None
        return cast("ResultsWithSamples", results)["samples"][pairing.task], path

    def _score(
        self, pairing: _Pairing, samples: Iterable[SampleRecord], path: Path | None
    ) -> tuple[PairingRecord, list[MatchResult]]:
        """A match goes to the higher total return. One that lacks an episode is left out, since it would be unfair."""
        referee, by_deal = self._referees[pairing.task], defaultdict(list)
        for sample in samples:
            if sample["error"] is None:
                by_deal[sample["doc_id"] // referee.episodes_per_match].append(referee.read(sample))
        whole = {deal: episodes for deal, episodes in by_deal.items() if len(episodes) == referee.episodes_per_match}
        matches = []
        for deal, episodes in whole.items():
            own, other = _totals(episode.returns for episode in episodes)
            points = 0.5 if own == other else float(own > other)
            history = digest([episode.history for episode in episodes])
            matches.append(MatchResult(pairing.first, pairing.second, deal, points, history))
        outcomes = Counter(match.points for match in matches)
        played = [episode for episodes in whole.values() for episode in episodes]
        record: PairingRecord = {
            "task": pairing.task,
            "players": [pairing.first, pairing.second],
            "wins": [outcomes[1], outcomes[0]],
            "draws": outcomes[0.5],
            "distinct": len({match.moves for match in matches}),
            "missing": self._matches - len(matches),
            "returns": _totals(episode.returns for episode in played),
            "moves": _totals(episode.moves for episode in played),
            "fallbacks": _totals(episode.fallbacks for episode in played),
            "results": path.name if path else None,
        }
        return record, matches


def _totals(pairs: Iterable[tuple[float, float]]) -> list[float]:
    return [sum(side) for side in zip((0, 0), *pairs, strict=True)]


def _check_settings(study: Study) -> None:
    settings = study[0][0]
    if len(study[0]) > 1 or settings.limit is not None:
        raise UsageError("A tournament has no `replicates` and no `limit`. Remove them, and set --matches instead.")
    if not settings.output_path or user_path(settings.output_path).suffix == ".json":
        raise UsageError("--output_path: A tournament saves several runs. Give a folder.")
    with closing(Ranks.join()) as ranks:
        if ranks.size > 1:
            raise UsageError("A tournament runs in one process. Start it without a launcher.")


def _referees(selection: Selection, settings: RunConfig) -> dict[str, Referee]:
    """The referee of each task. One error names all the tasks that don't suit."""
    referees, refused = {}, defaultdict(list)
    for name, written in selection.tasks.items():
        spec = settings.overrides.apply(written)
        try:
            if (kind := spec.get(("environment", "type"))) not in REFEREES.names():
                raise UsageError("This task isn't a game that two models play against each other.")
            referees[name] = REFEREES.get(kind)(spec)
        except UsageError as error:
            refused[str(error)].append(name)
    if refused:
        reasons = (f"{some_names(names)}: {reason}" for reason, names in refused.items())
        raise UsageError("\n".join([*reasons, f"Give --tasks some of {', '.join(default_tasks())}."]))
    for key in settings.set or {}:
        for reserved in (reserved for referee in referees.values() for reserved in referee.reserved_keys):
            if all(one == other for one, other in zip(setting_path(key), setting_path(reserved), strict=False)):
                raise UsageError(f"--set {key}: The tournament chooses {reserved}. Remove it.")
    return referees


def _entrants(study: Study, scripted: set[str]) -> Study:
    """The study without its baselines, since scripted players take part anyway."""
    entrants = []
    for replicates in study:
        label, model_type = replicates[0].label, MODELS.get(replicates[0].preset.model)
        if issubclass(model_type, Baseline):
            logger.info("You don't need to list %s: every model plays the scripted players.", label)
        elif issubclass(model_type, Person):
            raise UsageError(f"{label}: People can't play a tournament. Let them play a game with `harness play`.")
        elif label in scripted:
            raise UsageError(f"{label} is the name of a scripted player. Give the model another `label`.")
        else:
            entrants.append(replicates)
    if not entrants:
        raise UsageError("A tournament needs a model that isn't a baseline. `harness ls models` lists them.")
    return entrants
