"""Scoring saved replies again: each episode is replayed through its environment, without its model or media."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from tqdm import tqdm

from harness import __version__
from harness.api.messages import Image, Message, Part, Reply, Text, Video
from harness.api.records import (
    PartRecord,
    Provenance,
    RequestPlace,
    RescoringRecord,
    Results,
    SampleRecord,
    SavedConfig,
)
from harness.api.source import Doc, Source
from harness.config.catalog import Catalog, load_with_includes
from harness.config.fields import Fields
from harness.config.functions import Function, import_functions, named_functions, with_functions_of
from harness.config.judge import JUDGE, later_assignments
from harness.config.node import ConfigError, ConfigNode, key_path
from harness.config.overrides import Overrides
from harness.config.run import KeyValues
from harness.config.selection import Group
from harness.config.task import Trait, keys_with
from harness.results.build import build_results
from harness.results.judges import went_to_judge
from harness.results.output import folder_name, without_secrets
from harness.results.samples import Samples, restore_reply, sample_lines
from harness.results.saved import SavedRun, is_samples_file
from harness.results.served_models import AskedModels
from harness.run.judging import Judgements, Judging
from harness.run.scheduler import Pending, play
from harness.task.dry_run import without_media
from harness.task.episode import Episode, Exchange, OnRefusal
from harness.task.judge import is_for_judge
from harness.task.task import Task, measures_of
from harness.utils.errors import UsageError, unknown_name
from harness.utils.files import user_path
from harness.utils.hashing import replicate_seed
from harness.utils.redaction import HIDDEN

_RESCORABLE_KEYS = keys_with(Trait.RESCORABLE)
_THINKING_TAGS = "generation_kwargs.thinking_tags"
_FUNCTIONS_FROM = "functions_from"

logger = logging.getLogger(__name__)


class SavedRequest(NamedTuple):
    """The messages of one saved request, and its reply."""

    messages: tuple[Message, ...]
    reply: Reply
    continuations: tuple[str, ...] = ()


@dataclass(frozen=True)
class SavedEpisode:
    """One episode as it was saved."""

    doc: Doc
    requests: Mapping[tuple[str, int, str, int, int], SavedRequest]
    """By seat, step, branch, retry and repeat."""
    error: str | None = None
    episode_id: int | None = None
    judgements: Judgements = field(default_factory=dict)


@dataclass(frozen=True)
class SavedEpisodes(Source):
    """A source whose documents are the saved ones."""

    path: Path
    by_doc_id: Mapping[int, SavedEpisode]
    size: int
    """Of the set that they were taken from."""

    def __len__(self) -> int:
        return self.size

    def doc(self, index: int) -> Doc:
        return self.by_doc_id[index].doc

    def locate(self, doc: Doc, value: Any) -> Path:
        hint = "Repeat `harness run`, which reuses the replies."
        raise UsageError(f"{self.path}: Saved replies are scored without their media. {hint}")


class SavedTask(Task):
    """A task whose documents and replies come from a saved run."""

    def __init__(self, spec: ConfigNode, assignments: KeyValues, episodes: SavedEpisodes, prompt: str) -> None:
        """`spec` already has its prompt variant, named `prompt`, applied."""
        assignments = dict(assignments)
        if (named := assignments.pop(_FUNCTIONS_FROM, None)) is not None and any(named_functions(spec.data)):
            spec = with_functions_of(spec, _named_task(str(named), spec.data["task"]))
        self._saved_functions = spec.data.get("functions", {})
        for dotted in assignments:
            if key_path(dotted)[0] not in _RESCORABLE_KEYS and dotted != _THINKING_TAGS:
                raise UsageError(
                    f"--set: {dotted} can't be changed when scoring saved replies. These keys can: "
                    f"{', '.join(_RESCORABLE_KEYS)}, {_THINKING_TAGS}. For the rest, use `harness run`."
                )
        self._episodes = episodes
        super().__init__(spec.without("prompts", "functions"), Overrides(assignments=assignments))
        for key in (key for key in _RESCORABLE_KEYS if key != "metadata"):
            if _has_hidden_value(self.spec.data.get(key)):
                raise self.spec.error([key], "A value here was saved as a secret. Give it again with --set.")
        self.prompt = prompt
        self.source = episodes
        self.has_all_documents = len(episodes.by_doc_id) == episodes.size
        self.context = without_media(self.context)

    def examples(self, doc_id: int) -> Sequence[Doc]:
        return ()

    def _prompt_fields(self) -> Fields:
        """The examples aren't saved as documents, so only the question after them is built again."""
        return Fields(replace(self.config, description="") if self.num_fewshot else self.config)

    def _check_repeats_differ(self, metric: str) -> None:
        """Some providers sample although they are asked not to, so the saved replies decide."""
        replies = (
            {(branch, request.reply.text) for (_, _, branch, _, _), request in episode.requests.items()}
            for episode in self._episodes.by_doc_id.values()
            if episode.error is None
        )
        if self._has_greedy_repeats and all(len(dict(distinct)) == len(distinct) for distinct in replies):
            problem = f"This run was greedy and its repeats are all the same, so {metric} would only repeat its score."
            raise self.spec.error(["repeats"], f"{problem} Run it with --gen_kwargs do_sample=true,temperature=1.")

    def _import_functions(self) -> Mapping[str, Any]:
        """A saved file never decides what code runs."""
        needed = self.spec.without(*keys_with(Trait.NOT_REPLAYED))
        if untrusted := {path: name for path, name in named_functions(needed.data) if not isinstance(name, Function)}:
            hint = f"If you trust it, name the task's file or folder: --set {_FUNCTIONS_FROM}=my_task.yaml."
            problems = {path: f"Scoring again would run {name}. {hint}" for path, name in untrusted.items()}
            raise ConfigError(*map(needed.issue, problems, problems.values()))
        functions = import_functions(needed)
        if changed := [name for name, found in functions.items() if self._saved_functions.get(name) != found]:
            logger.warning("%s: The code of %s has changed since the run.", self.name, ", ".join(changed))
        return {**self._saved_functions, **functions}

    def replay(self, seed: int, on_refusal: OnRefusal, judging: Judging) -> list[SampleRecord]:
        """Play every saved episode again, and return the new samples. `--max_cost` may leave some out."""
        by_doc_id, lines = self._episodes.by_doc_id, {}

        def playable() -> Iterator[Episode]:
            for doc_id, saved in tqdm(sorted(by_doc_id.items()), self.name, leave=False, unit="episode", delay=2):
                episode = Episode(self, doc_id, seed, episode_id=saved.episode_id, on_refusal=on_refusal)
                if saved.requests:
                    yield episode
                else:  # Its media failed before anything was asked.
                    episode.error = saved.error
                    lines[doc_id] = sample_lines(episode)

        judgements = {doc_id: saved.judgements for doc_id, saved in by_doc_id.items()}
        judge = {(self.name, JUDGE): judging.player(self, judgements)} if self.config.judge else {}
        with closing(play(playable(), _SavedPlayer(self._episodes), judge)) as ended:
            for episode in ended:
                replayed = sum(not is_for_judge(episode.environment, made.turn) for made in episode.transcript)
                if replayed < len(by_doc_id[episode.doc_id].requests):
                    raise _mismatch(
                        self._episodes.path,
                        episode,
                        episode.error or "The episode now ends before its last saved reply.",
                    )
                lines[episode.doc_id] = sample_lines(episode)
        return [line for doc_id in sorted(lines) for line in lines[doc_id]]


@dataclass(frozen=True)
class Rescoring:
    """One model's saved replies, ready to be scored again."""

    model_name: str
    tasks: Sequence[SavedTask]
    groups: Mapping[str, Group]
    about: Provenance

    @property
    def files(self) -> list[str]:
        """The results file of a run, or the result file of each task."""
        return list(dict.fromkeys(str(task.spec.place()) for task in self.tasks))

    def score(
        self, assignments: KeyValues, journal: Path | None = None, max_cost: float | None = None
    ) -> tuple[Results, Samples]:
        """Replay and score every task. The tasks already have the `assignments`.

        `journal` and `max_cost` are for a judge that those name.
        """
        for group in self.groups.values():
            measures_of(group, {task.name: task for task in self.tasks})
        config = self.about["config"]
        seed, on_refusal = config.get("seed", 0), config.get("on_refusal", "fail")
        seed = replicate_seed(seed, self.about.get("replicate", 0))
        judging = Judging(self.tasks, assignments, self.about, journal, max_cost)
        try:
            samples = {task.name: task.replay(seed, on_refusal, judging) for task in self.tasks}
        finally:
            judging.log_total()
        earlier = self.about["rescored"]["set"] if "rescored" in self.about else {}
        changes = later_assignments(earlier, without_secrets(assignments))
        rescored = RescoringRecord(files=self.files, set=changes, harness=__version__)
        asked = AskedModels(self.about.get("model_identity") or {}, judging.identities)
        results: Results = {
            **build_results(self.tasks, self.groups, samples, config.get("limit"), asked),
            **self.about,
            "spent": judging.spent,
            "model_name": self.model_name,
            "model_name_sanitized": folder_name(self.model_name),
            "date": time.time(),
            "rescored": rescored,
        }
        if judging.identities or "other_models" in results:
            results["other_models"] = judging.identities
        return results, samples


def saved_rescoring(path: Path, assignments: KeyValues) -> Rescoring:
    """Read a saved run for rescoring. Given a samples file, read that task alone."""
    run = SavedRun.open(path)
    results = run.results
    alone = [name for name in run.tasks if is_samples_file(path) and run.samples_path(name) == path]
    tasks = []
    for name in alone or run.tasks:
        config = results["configs"][name]
        by_doc_id = {doc_id: _saved_episode(sample, config) for doc_id, sample in run.episodes(name).items()}
        episodes = SavedEpisodes(run.samples_path(name), by_doc_id, results["n-samples"][name]["original"])
        tasks.append(SavedTask(run.spec(name), assignments, episodes, results["prompts"][name]))
    groups = {
        name: Group(name, run.spec(name), tuple(members), tuple(run.tasks_below(name)))
        for name, members in results["group_subtasks"].items()
        if not alone
    }
    about = cast("Provenance", {key: value for key, value in results.items() if key in Provenance.__annotations__})
    return Rescoring(results["model_name"], tasks, groups, about)


def _saved_episode(sample: SampleRecord, config: SavedConfig) -> SavedEpisode:
    requests = {
        place_key(request): SavedRequest(
            tuple(
                Message(message["role"], tuple(map(_restore_part, message["parts"]))) for message in request["messages"]
            ),
            restore_reply(request["reply"]) if request["reply"] else Reply(error=sample["error"] or "No reply."),
            tuple(request.get("continuations", ())),
        )
        for request in sample["requests"]
    }
    of_judge = [requests.pop(place_key(request)) for request in sample["requests"] if went_to_judge(request, config)]
    judgements = {request.messages: request.reply for request in of_judge}
    return SavedEpisode(sample["doc"], requests, sample["error"], sample.get("episode_id"), judgements)


def place_key(place: RequestPlace) -> tuple[str, int, str, int, int]:
    """The key of a request in `SavedEpisode.requests`."""
    return place["seat"], place["step"], place["branch"], place["retry"], place["repeat"]


def _restore_part(saved: PartRecord) -> Part:
    if saved["type"] == "text":
        return Text(saved["text"])
    if saved["type"] == "image":
        return Image(path=Path(saved["path"]), sha256=saved["sha256"])
    return Video(
        path=Path(saved["path"]),
        sha256=saved["sha256"],
        indices=tuple(saved["indices"]),
        times=tuple(saved["times"]),
        duration=saved["duration"],
        fps=0,  # Only a model needs it, so it isn't saved.
        scaled_to=(size[0], size[1]) if (size := saved.get("scaled_to")) else None,
        decoder=saved.get("decoder", "pyav"),
        subtitles=saved.get("subtitles"),
        subtitles_hash=saved.get("subtitles_hash"),
    )


@dataclass(eq=False)
class _SavedPlayer:
    """A player that gives the saved reply to each request, after checking that the prompt is the same."""

    episodes: SavedEpisodes
    batch_size: int = 1
    num_concurrent: int = 1

    def recall(self, episode: Episode, exchange: Exchange) -> Reply:
        path, played = self.episodes.path, self.episodes.by_doc_id[episode.doc_id]
        saved = played.requests.get(place_key(exchange.place))
        if saved is None and played.error is not None:
            return Reply(error=played.error)
        if saved is None or not _is_same(saved.messages, exchange.request.messages, episode.task):
            raise _mismatch(path, episode, f"The prompt at step {exchange.turn.step} differs from the saved prompt.")
        if (asked := exchange.request.continuations) and asked.texts != saved.continuations:
            raise _mismatch(path, episode, "The texts to score are not those whose log-likelihoods were saved.")
        # The saved messages also describe the media, for which the environment had only stand-ins.
        exchange.request = replace(exchange.request, messages=saved.messages)
        # Another model's replies keep the tags of its own preset.
        tags = episode.task.generation_kwargs.get("thinking_tags", [])
        return saved.reply if exchange.turn.guest else replace(saved.reply, thinking_tags=tags)

    def may_ask(self) -> bool:
        return False

    def ask(self, batch: Sequence[Pending]) -> Iterator[tuple[Pending, Reply]]:
        return ((pending, self.recall(*pending)) for pending in batch)

    def cancel(self) -> bool:
        return False


def _has_hidden_value(setting: Any) -> bool:
    """The `model_args` of a seat don't count, since no model is asked."""
    if isinstance(setting, Mapping):
        return any(_has_hidden_value(value) for key, value in setting.items() if key != "model_args")
    if isinstance(setting, list):
        return any(map(_has_hidden_value, setting))
    return isinstance(setting, str) and (setting == HIDDEN or f"://{HIDDEN}@" in setting)


def _named_task(named: str, name: str) -> Mapping[str, Any]:
    if not (path := user_path(named)).is_dir():
        return load_with_includes(path).data
    catalog = Catalog()
    if name not in (names := catalog.add_folder(path)):
        raise UsageError(f"--set {_FUNCTIONS_FROM}: In {path}: {unknown_name('task', name, names)}")
    return (catalog.tasks | catalog.groups)[name].data


def _is_same(saved: Sequence[Message], built: Sequence[Message], task: Task) -> bool:
    """Examples and subtitles aren't built again."""
    if not task.is_question:
        return _without_media(saved) == _without_media(built)
    old, new = ([part.text for part in messages[-1].parts if isinstance(part, Text)] for messages in (saved, built))
    if task.config.subtitles:
        return all(text in "".join(old) for text in new)
    return "".join(old).endswith("".join(new)) if task.num_fewshot else "".join(old) == "".join(new)


def _without_media(messages: Sequence[Message]) -> list[object]:
    return [
        (message.role, [part if isinstance(part, Text) else type(part) for part in message.parts])
        for message in messages
    ]


def _mismatch(path: Path, episode: Episode, problem: str) -> UsageError:
    return UsageError(
        f"{path}: {episode.task.name}, document {episode.doc_id}: {problem} The saved replies don't fit these "
        "settings or this version of harness. Remove the --set that changes the prompts, or use `harness run`."
    )
