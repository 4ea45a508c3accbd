"""Running a threshold search: rounds of an ordinary run, each at the level that the scores so far call for."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from statistics import fmean

from tqdm import tqdm

from harness.api.messages import Reply
from harness.api.records import Results, SampleRecord, metric_values
from harness.api.registry import MODELS
from harness.config.generation import setting_path
from harness.config.node import ConfigError
from harness.config.run import RunConfig
from harness.results.output import Output, record_episodes
from harness.results.sample_buffer import open_buffer
from harness.results.threshold import Ending, LevelRecord, ThresholdResult, save_threshold, search_folder
from harness.run.distributed import Ranks
from harness.run.estimate import CostEstimate, add_up, estimate
from harness.run.evaluate import results_of
from harness.run.job import Job
from harness.run.journal import Journal
from harness.run.journal_index import RecentReplies
from harness.run.runner import Runner
from harness.scoring.psychometric import CurveGrid, LevelObservation
from harness.scoring.threshold import ROUND, SearchState
from harness.task.dry_run import without_media
from harness.task.episode import Episode
from harness.task.task import Task
from harness.utils.errors import UsageError, some_names
from harness.utils.hashing import digest

_REPEATS_IN_A_ROW = 4
"""After so many, a level is taken to have no new questions left."""


@dataclass
class _Level:
    """A value of the key, and what has been played at it."""

    value: float
    job: Job
    """The ordinary run of the documents that have been played, or of the first if none has."""
    size: int
    """The documents that may be played."""
    played: int = 0
    samples: list[SampleRecord] = field(default_factory=list)
    spent: float = 0.0

    @property
    def task(self) -> Task:
        return self.job.tasks[0]

    @property
    def episodes(self) -> list[SampleRecord]:
        """One sample of each episode: that of the task's score."""
        return [sample for sample in self.samples if sample["filter"] == self.task.filters[0]]

    @property
    def is_open(self) -> bool:
        """Whether playing on could bring a new observation."""
        questions = [_question(self.task, sample) for sample in self.episodes if sample["error"] is None]
        earlier, newest = set(questions[:-_REPEATS_IN_A_ROW]), questions[-_REPEATS_IN_A_ROW:]
        return self.played < self.size and not (earlier and earlier.issuperset(newest))


class ThresholdSearch:
    """A checked search. Its runs share one model object, so that weights are loaded once."""

    def __init__(self, settings: RunConfig, key: str, levels: Sequence[float], max_episodes: int) -> None:
        """Raise `UsageError` for any fault that shows before a model is paid. `levels` go from easy to hard."""
        self._settings, self._key, self._max_episodes = settings, key, max_episodes
        self._levels: list[_Level] = []
        self._rounds: list[float] = []
        self._recent = RecentReplies()
        self._asked = 0
        self._started = time.time()
        self._selection = settings.select()
        self._check_settings()
        for value in levels:
            job = self._job(value, documents=1)
            self._levels.append(_Level(value, job, len(job.tasks[0].doc_ids(settings.limit))))
        if self._levels[0].job.has_people:
            raise UsageError("People can't play a threshold search. Let them play a sweep with `harness play`.")
        easiest, hardest = self._levels[0].task, self._levels[-1].task
        # A `custom_dataset` also reads `metadata`, which `settings_key` leaves out.
        if easiest.settings_key == hardest.settings_key and not easiest.config.custom_dataset:
            raise UsageError(f"--key: {key} changes no request, so it can't make the task harder. Choose another.")
        _check_score(easiest)

    def estimate(self) -> CostEstimate:
        """A dry run of the most episodes, spread evenly over the levels."""
        share, rest = divmod(self._max_episodes, len(self._levels))
        counts = {level.value: min(share + (place < rest), level.size) for place, level in enumerate(self._levels)}
        parts = estimate(self._job(value, count) for value, count in counts.items() if count)
        total = add_up(part["total"] for part in parts)
        notes = [note for part in parts for note in part["notes"]]
        notes.append(
            f"This estimate is for {total['episodes']} episodes, spread evenly over the levels. A search may stop "
            "sooner."
        )
        tasks = {self._levels[0].task.name: total}
        return {"model_name": self._settings.model_name, "tasks": tasks, "total": total, "notes": notes}

    def run(self) -> tuple[ThresholdResult, list[Results], Path]:
        """Run or resume the search, and save it. Returns its result, the run of each level, and their folder."""
        assert self._settings.output_path
        output = Output.prepare(self._settings.output_path, self._settings.model_name)
        if self._settings.fresh:
            self._void_replies(output)
        grid = CurveGrid(len(self._levels))
        ending: Ending | None = None
        state = SearchState(grid, [])
        progress = tqdm(total=self._max_episodes, desc="Episodes", unit="episode", smoothing=0)
        with closing(progress):
            while ending is None:
                place = state.next_place([place for place, level in enumerate(self._levels) if level.is_open])
                if place is None:
                    ending = "settled" if state.is_settled or state.is_reversed else "documents"
                elif self._played == self._max_episodes:
                    ending = "episodes"
                else:
                    progress.set_postfix_str(f"{self._key}={self._levels[place].value:g}")
                    ending = self._play_round(self._levels[place], output)
                    progress.update(self._played - progress.n)
                    state = SearchState(grid, self._observations())
        return self._save(state, ending, output)

    @property
    def _played(self) -> int:
        return sum(level.played for level in self._levels)

    @property
    def _spent(self) -> float:
        return sum(level.spent for level in self._levels)

    def _check_settings(self) -> None:
        if len(names := list(self._selection.tasks)) > 1 or self._selection.groups:
            raise UsageError(f"--tasks: A search takes one task, not a group. Choose one of {some_names(names)}.")
        if setting_path(self._key) in map(setting_path, self._settings.set or {}):
            raise UsageError(f"--set: The search chooses {self._key}. Remove it, and give its values with --levels.")
        with closing(Ranks.join()) as ranks:
            if ranks.size > 1:
                raise UsageError("A search runs in one process. Start it without a launcher.")

    def _job(self, value: float, documents: int) -> Job:
        """The job of `harness run --set KEY=VALUE --limit DOCUMENTS`. So the two have the same journal keys."""
        assignments = {**(self._settings.set or {}), self._key: value}
        values = {**self._settings.values, "set": assignments, "limit": documents}
        first = self._levels[0].job if self._levels else None
        settings = replace(self._settings, set=assignments, limit=documents, values=values)
        try:
            job = Job(settings, Ranks(), first.model if first else None, self._selection)
        except ConfigError as error:
            raise UsageError(f"With {self._key}={value:g}:\n{error}") from error
        if job.tasks[0].spec.get(setting_path(self._key)) != value:
            raise UsageError(f"--key: Another flag replaces {self._key}, or the task doesn't use it. Remove that flag.")
        if first and job.other_identities == first.other_identities:
            job.other_models = first.other_models  # A local judge, too, is loaded once.
        return job

    def _void_replies(self, output: Output) -> None:
        """`--fresh` voids every level's replies now. Otherwise an interrupted search would resume with old ones."""
        Journal(output.journal, self._recent).start_afresh(
            (key, level.task.settings_key)
            for level in self._levels
            for doc_id in range(level.size)
            for key in level.job.keys(level.task, doc_id).values()
        )

    def _play_round(self, level: _Level, output: Output) -> Ending | None:
        """Play a level's next documents. Returns why the search must stop, if it must."""
        count = min(ROUND, level.size - level.played, self._max_episodes - self._played)
        level.job = job = self._job(level.value, level.played + count)
        job.docs = job.docs[level.played :]
        outline = results_of(job, {level.task.name: ()}, self._started, spent=0.0)
        with open_buffer(output.folder, outline, job.request_sets()) as buffer:
            store = Runner(job).lead(Journal(output.journal, self._recent), buffer, self._spent, quiet=True)
            samples = list(buffer.lines(level.task.name))
        level.samples += samples
        level.played += count
        level.spent += store.spent
        self._asked += store.asked
        self._rounds.append(level.value)
        errors = {sample["doc_id"]: sample["error"] for sample in samples}
        if len(errors) < count:
            return "max_cost"
        return "failures" if 2 * sum(error is not None for error in errors.values()) > count else None

    def _observations(self) -> list[LevelObservation]:
        """The scored episodes. A question or a cluster counts once at each level that has it.

        Levels may ask the same, as two frame rates above the video's own do. If only one of them got the scores, the
        fit would take the other for untried, and let the score fall there. The fit's dispersion allows for the repeat.
        """
        observations = []
        for place, level in enumerate(self._levels):
            seen = set[str]()
            metric, clusters = level.task.metrics[0].name, dict[object, list[SampleRecord]]()
            for sample in level.episodes:
                if metric in sample["metrics"] and (question := _question(level.task, sample)) not in seen:
                    seen.add(question)
                    clusters.setdefault(sample.get("cluster") or sample["doc_id"], []).append(sample)
            for samples in clusters.values():
                score = fmean(metric_values(sample)[metric] for sample in samples)
                chance = fmean(sample["chance"] or 0 for sample in samples)
                if not 0 <= score <= 1:
                    raise _not_a_fraction(level.task)
                observations.append(LevelObservation(place, score, chance, samples[0]["doc_id"]))
        return observations

    def _save(self, state: SearchState, ending: Ending, output: Output) -> tuple[ThresholdResult, list[Results], Path]:
        task, observations = self._levels[0].task, self._observations()
        saved = Output(search_folder(output.folder, task.name), "results")
        saved.folder.mkdir()
        runs, records = [], []
        for place, (level, fitted) in enumerate(zip(self._levels, state.fit.expected_scores(), strict=True)):
            record: LevelRecord = {
                "level": level.value,
                "observations": sum(observation.place == place for observation in observations),
                "fitted": float(fitted),
                "chance": float(state.fit.chances[place]),
            }
            if level.played:
                runs.append(results := results_of(level.job, {task.name: level.samples}, time.time(), level.spent))
                record["summary"] = results["summary"][task.name]
                record["results"] = saved.write(results, {task.name: level.samples}).name
            records.append(record)
        found = state.threshold([level.value for level in self._levels])
        result: ThresholdResult = {
            "format_version": 1,
            "model_name": self._settings.model_name,
            "date": self._started,
            "task": task.name,
            "key": self._key,
            "metric": task.metrics[0].name,
            "verdict": found.verdict,
            "threshold": found.level,
            "easier_end": found.easier_end,
            "harder_end": found.harder_end,
            "ending": ending,
            "incomplete": any(run["summary"][task.name]["incomplete"] for run in runs),
            "max_episodes": self._max_episodes,
            "asked": self._asked,
            "spent": self._spent if self._levels[0].job.has_price else None,
            "dispersion": state.fit.dispersion,
            "rounds": self._rounds,
            "levels": records,
        }
        save_threshold(saved.folder, result)
        for level in self._levels:
            record_episodes(saved.folder, level.job.tasks, {task.name: level.samples})
        return result, runs, saved.folder


def _question(task: Task, sample: SampleRecord) -> str:
    """What two episodes share if one only repeats the other. Games that open alike may go on differently."""
    if not task.is_question:
        return digest(task.settings_key, sample["doc_id"])
    parts = (part for request in sample["requests"][:1] for message in request["messages"] for part in message["parts"])
    shown = [{key: value for key, value in part.items() if key != "path"} for part in parts]
    return digest(sample.get("cluster"), shown, sample["arguments"], sample["target"])


def _check_score(task: Task) -> None:
    """Only an outcome states its scale, so the random baseline plays one episode."""
    metric = task.metrics[0] if task.metrics else None
    if metric is None or task.lacks_targets or metric.aggregation or not metric.higher_is_better:
        raise _not_a_fraction(task)
    if not task.is_question:
        episode, baseline = Episode(task, 0, seed=0, context=without_media(task.context)), MODELS.get("random")()
        while exchanges := episode.advance():
            for exchange in exchanges:
                exchange.reply = Reply(
                    baseline.reply(episode.environment, exchange.turn, Random(exchange.request.seed))
                )
        if episode.outcome and (episode.outcome.scores[0].scales or {}).get(metric.name, "fraction") != "fraction":
            raise _not_a_fraction(task)


def _not_a_fraction(task: Task) -> UsageError:
    return UsageError(
        f"{task.name}: A search needs a score from 0 to 1 for each episode, where higher is better. Put such a metric "
        "first in metric_list, or run a sweep (`matrix`) instead."
    )
