"""Reading VS-Bench's experiment files as the settings of a run.

A file has one of two forms. With `agents`, they play the games that it names. With a single `agent`, the offline
form, that agent answers the tasks of `--tasks`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NotRequired, TypedDict

from harness.api.model import HUMAN
from harness.api.source import Doc
from harness.config.catalog import Catalog
from harness.config.flags import ConfigReader
from harness.config.node import ConfigNode, key_path, listed
from harness.config.presets import Preset
from harness.config.run import RunConfig
from harness.config.schema import check_schema
from harness.suites.vs.games import SEATS
from harness.suites.vs.match import BUILT_IN, MODEL, Player, describe, spec_of
from harness.suites.vs.prompts import PromptSettings
from harness.task.task import build_tasks
from harness.utils.errors import UsageError

_DEFAULT_MODEL = "gpt-4.1"
_DEFAULT_MCTS = {"uct_c": 2, "max_simulations": 100, "rollout_count": 10}
# In Kuhn poker, the only game that has one here, their CFR agent plays a fixed table of the equilibrium.
_SCRIPTED = {"random_agent": "random", "mcts_agent": "mcts", "cfr_agent": "nash", "builtin_agent": BUILT_IN}
_SETTINGS = {"seed": "seed", "results_dir": "output_path"}
_DEFAULT_EPISODES = 10
_SEATS_KEY = "environment.seats"
_RANDOM = "random"


class ExperimentReader(ConfigReader):
    """The reader of VS-Bench's experiment files."""

    def recognises(self, config: ConfigNode) -> bool:
        return bool(config.data.keys() & {"experiment", "agents", "agent"})

    def read(self, config: ConfigNode, given: Mapping[str, object]) -> RunConfig:
        return _read_experiment(config, given)

    def check_human_play(self, config: ConfigNode, participant: str | None) -> None:
        if participant is not None:
            raise UsageError("--participant: An experiment file names its people, as human_agent:N. Remove the flag.")
        if "human_agent" not in str(config.data):  # Or `harness play` would quietly pay for a model's games.
            raise config.error([], "No seat has a human player. Set one to human_agent:0, or use `harness run`.")


class _Identity(TypedDict):
    """A model or a person, in the keys that a run's settings and a seat both use."""

    model: str
    model_args: NotRequired[dict[str, str]]


class _Experiment(NamedTuple):
    """What a file asks to run."""

    tasks: object
    """The value of the setting `tasks`."""
    changes: dict[str, object]
    """Changes to every task, by dotted key path."""
    tested: "_Agent | None"


@dataclass(frozen=True)
class _Agent:
    """An agent of the file."""

    node: ConfigNode
    """Its `type` and `params`."""

    @property
    def type(self) -> str:
        return str(self.node.data["type"])

    @property
    def is_scripted(self) -> bool:
        return self.type in _SCRIPTED

    @property
    def is_person(self) -> bool:
        return self.type.startswith("human_agent")

    @property
    def identity(self) -> _Identity:
        if self.is_person:
            return {"model": HUMAN, "model_args": {"participant": f"player_{int(self.type.partition(':')[2])}"}}
        return {"model": str(self._params.get("model", _DEFAULT_MODEL))}

    @property
    def prompt_settings(self) -> PromptSettings:
        is_text_only = str(self._params.get("visual_obs")).lower() in ("false", "no", "off")
        return {"observation": "text" if is_text_only else "picture", "chain_of_thought": self.type == "cot_agent"}

    @property
    def prompt(self) -> str | None:
        """The `--prompt` that has its prompt settings."""
        parts = {"text": self.prompt_settings["observation"] == "text", "cot": self.prompt_settings["chain_of_thought"]}
        return "_".join(name for name, applies in parts.items() if applies) or None

    def is_same(self, other: "_Agent") -> bool:
        """Whether both are the same model or person, whatever their prompt settings."""
        return not (self.is_scripted or other.is_scripted) and str(self.identity).lower() == str(other.identity).lower()

    def preset(self) -> Preset:
        try:
            return RunConfig(model=self.identity["model"]).preset
        except UsageError as error:
            raise self.node.error(
                ["params", "model"], f"{error} You can also give a preset file of your own."
            ) from error

    def player(self, task: ConfigNode, seat: int, tested: "_Agent | None") -> Player:
        """Its entry of `environment.seats`. That has only the prompt settings that differ from those of `tested`."""
        self._check_seat(task.data["doc_source"], seat)
        if self.is_scripted or tested is None:
            # A default that was spelled out would make it another opponent than the one that the anchors name.
            changed = {key: value for key, value in self._params.items() if _DEFAULT_MCTS.get(key, value) != value}
            return {"type": _SCRIPTED[self.type], **changed} if changed else _SCRIPTED[self.type]
        own = {key: value for key, value in self.prompt_settings.items() if value != tested.prompt_settings.get(key)}
        if self.is_same(tested):
            return own or MODEL
        preset_kwargs = self.preset().generation_kwargs
        if own.get("chain_of_thought"):
            cot_kwargs = task.get(("prompts", "cot", "generation_kwargs")) or {}
            own["gen_kwargs"] = {key: value for key, value in cot_kwargs.items() if key not in preset_kwargs}
        return {**self.identity, **own}

    def _check_seat(self, source: Doc, seat: int) -> None:
        game, spec = source["game"], spec_of(source)
        name = _SCRIPTED.get(self.type, MODEL)
        if seat in spec.rules.built_in_seats:
            if name != BUILT_IN:
                raise self.node.error(["type"], f"Only builtin_agent can take seat {seat} of {game}.")
        elif name not in (playable := {MODEL, "random", *spec.policies}):
            others = ", ".join(agent for agent, policy in _SCRIPTED.items() if policy in playable)
            problem = f"{self.type} can't take seat {seat} of {game}."
            raise self.node.error(["type"], f"{problem} Choose from: prompt_agent, cot_agent, human_agent:N, {others}.")

    @property
    def _params(self) -> dict[str, object]:
        return dict(self.node.data.get("params") or {})


def _read_experiment(config: ConfigNode, given: Mapping[str, object]) -> RunConfig:
    """`given` replaces what the file says. Its `set` is applied after the file's own changes to the tasks."""
    check_schema(config, "vsbench_experiment")
    flags, experiment, is_offline = RunConfig.check(given), config.data["experiment"], "agent" in config.data
    tasks, changes, tested = _offline(config, flags) if is_offline else _play(config, flags, "model" in given)
    values: dict[str, object] = {"model": _RANDOM}
    values |= {ours: experiment[key] for key, ours in _SETTINGS.items() if key in experiment}
    if tested is not None:
        values["prompt"] = tested.prompt
        if given.get("model") in (None, tested.identity["model"]):
            tested.preset()  # So that a wrong name is reported with its line.
            values |= tested.identity
    if experiment.get("name") is not None:
        changes["metadata.experiment"] = str(experiment["name"])
    settings = RunConfig.check({**values, **given, "tasks": tasks, "set": {**changes, **(flags.set or {})}})
    return settings if tested or is_offline or "model" in given else _ScriptedSettings.check(settings.values)


class _ScriptedSettings(RunConfig):
    """The settings of a run in which no model plays. Its results are named after the scripted players."""

    @cached_property
    def model_name(self) -> str:
        line_ups = (task.spec.get(key_path(_SEATS_KEY)) for task in build_tasks(self.select(), self.overrides))
        names = ("+".join(_RANDOM if seat == MODEL else describe(seat) for seat in seats) for seats in line_ups)
        return ",".join(dict.fromkeys(names))


def _offline(config: ConfigNode, flags: RunConfig) -> _Experiment:
    agent = _Agent(config.at("agent"))
    if agent.is_scripted and agent.type != "random_agent":
        raise agent.node.error(["type"], f"{agent.type} only plays games. Use prompt_agent, cot_agent or random_agent.")
    if not flags.tasks:
        raise config.error([], "It names no game or track. Add them, such as --tasks vs_published or vs_perception.")
    if agent.prompt_settings["observation"] == "text" and flags.prompt is None:
        for name, spec in flags.select().tasks.items():
            if spec.get(("prompts", "text")) is None:
                hint = "Set it to true, or choose other tasks, such as vs_reasoning or vs_published_text."
                raise agent.node.error(["params", "visual_obs"], f"{name} has no text-only form. {hint}")
    return _Experiment(flags.tasks, {}, None if agent.is_scripted else agent)


@dataclass(frozen=True)
class _GameEntry:
    """A game of the file, with its decision task."""

    task: ConfigNode
    entry: ConfigNode
    """Its part of the file: `agents`, and perhaps `num_episodes` and `seed`."""

    @property
    def name(self) -> str:
        return str(self.task.data["task"])

    @property
    def agents(self) -> list[_Agent]:
        return [_Agent(self.entry.at("agents", seat)) for seat in SEATS]

    def changes(self, experiment: Mapping[str, object], tested: _Agent | None) -> dict[str, object]:
        """The changes to its task, by dotted key path."""
        own = {**experiment, **self.entry.data}
        return {
            "doc_source.count": own.get("num_episodes", _DEFAULT_EPISODES),
            "doc_source.seed": own.get("seed", 0),
            "doc_source.both_seats": False,
            _SEATS_KEY: [agent.player(self.task, seat, tested) for seat, agent in enumerate(self.agents)],
        }


def _play(config: ConfigNode, flags: RunConfig, is_model_given: bool) -> _Experiment:
    games = _games(config, flags)
    tested = _tested(games)
    if tested is None and is_model_given and not any(key.startswith(_SEATS_KEY) for key in flags.set or {}):
        raise games[0].entry.error(["agents"], "No seat has a model. Set one to prompt_agent, or remove --model.")
    changes = [game.changes(config.data["experiment"], tested) for game in games]
    if "agents" in config.data:
        return _Experiment(flags.tasks or games[0].name, changes[0], tested)
    # `set` would reach every game, and a group's keys replace a task's whole. So each task is written out in full.
    members, seen = [], Counter[str]()
    for game, own in zip(games, changes, strict=True):
        task = game.task
        for dotted, value in own.items():
            task = task.replace(key_path(dotted), value, game.entry.place())
        seen[game.name] += 1
        members.append(task.data | {"task": game.name if seen[game.name] == 1 else f"{game.name}_{seen[game.name]}"})
    return _Experiment([{"group": "experiment", "task": members}], {}, tested)


def _games(config: ConfigNode, flags: RunConfig) -> list[_GameEntry]:
    """The games to play. `--tasks` replaces a file's single game, or chooses from its list."""
    environment = config.data["environment"]
    wanted = flags.select().tasks if flags.tasks else {}
    if isinstance(environment, str) and wanted:
        if others := [name for name, task in wanted.items() if task.get(("environment", "type")) != "game_decision"]:
            raise config.error(
                ["agents"], f"`agents` is for games, and {others[0]} is not a game. Use a single `agent` instead."
            )
        return [_GameEntry(task, config) for task in wanted.values()]
    entries = (
        [(environment, config)]
        if isinstance(environment, str)
        else [(name, config.at("environment", index, name)) for index, (name,) in enumerate(environment)]
    )
    known = Catalog.load(listed(flags.include_path or [])).tasks
    games = []
    for name, entry in entries:
        if (task_name := f"vs_{name}_decision") not in known:  # Another package's game may have no such task.
            raise config.error(["environment"], f"There is no task {task_name}. Add its folder with --include_path.")
        games.append(_GameEntry(known[task_name], entry))
    names = dict.fromkeys(game.name for game in games)
    if others := [name for name in wanted if name not in names]:
        raise config.error(["environment"], f"It doesn't list {others[0]}. Choose --tasks from: {', '.join(names)}.")
    return [game for game in games if game.name in (wanted or names)]


def _tested(games: Sequence[_GameEntry]) -> _Agent | None:
    """The agent under test: the first model, or else the first person, that has a seat in every game."""
    asked = [agent for game in games for agent in game.agents if not agent.is_scripted]
    asked.sort(key=lambda agent: agent.is_person)
    if not asked:
        return None
    absences = [[game for game in games if not any(map(agent.is_same, game.agents))] for agent in asked]
    if all(absences):
        problem = "A run's results belong to one model or person, but no player takes part in all these games."
        raise absences[0][0].entry.error(["agents"], f"{problem} Choose some with --tasks, or split the file.")
    tested = asked[absences.index([])]
    # Its seats share one token cap, which must leave room for chain of thought if either uses it.
    return max(filter(tested.is_same, asked), key=lambda agent: agent.prompt_settings["chain_of_thought"])
