"""VS-Bench's experiment files, as the settings of a run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.envs.games.game import SEATS
from harness.envs.games.players import MODEL, describe
from harness.run.experiment_agents import Agent
from harness.run.settings import Settings
from harness.run.task import build_tasks
from harness.spec.catalog import Catalog, listed
from harness.spec.located import Located, key_path
from harness.spec.schema import check_schema

Values = dict[str, Any]

_SETTINGS = {"seed": "seed", "results_dir": "output_path"}
_DEFAULT_EPISODES = 10
_SEATS_KEY = "environment.seats"
_RANDOM = "random"


def is_experiment(config: Located) -> bool:
    return bool(config.data.keys() & {"experiment", "agents", "agent"})


def experiment_settings(config: Located, given: Mapping[str, Any]) -> Settings:
    """`given` replaces what the file says. Its `set` comes after the file's own changes to the tasks."""
    check_schema(config, "vsbench_experiment")
    flags, experiment, is_offline = Settings.check(given), config.data["experiment"], "agent" in config.data
    tasks, changes, tested = _offline(config, flags) if is_offline else _play(config, flags, "model" in given)
    values = {"model": _RANDOM} | {ours: experiment[key] for key, ours in _SETTINGS.items() if key in experiment}
    if tested is not None:
        values["prompt"] = tested.prompt
        if given.get("model") in (None, tested.identity["model"]):
            tested.preset()  # So that a wrong name is reported with its line.
            values |= tested.identity
    if experiment.get("name") is not None:
        changes["metadata.experiment"] = str(experiment["name"])
    settings = Settings.check({**values, **given, "tasks": tasks, "set": changes | (flags["set"] or {})})
    return settings if tested or is_offline or "model" in given else _ScriptedSettings(settings.values)


class _ScriptedSettings(Settings):
    """No model plays, so the results are named after those who do."""

    @cached_property
    def model_name(self) -> str:
        line_ups = (task.spec.get(key_path(_SEATS_KEY)) for task in build_tasks(self.select(), self.overrides))
        names = ("+".join(_RANDOM if each == MODEL else describe(each) for each in seats) for seats in line_ups)
        return ",".join(dict.fromkeys(names))


def _offline(config: Located, flags: Settings) -> tuple[Any, Values, Agent | None]:
    agent = Agent(config.at("agent"))
    if agent.is_scripted and agent.type != "random_agent":
        raise agent.spec.error(["type"], f"{agent.type} only plays games. Use prompt_agent, cot_agent or random_agent.")
    if not flags["tasks"]:
        raise config.error([], "It names no game or track. Add them, such as --tasks vs_published or vs_perception.")
    if agent.wording["observation"] == "text" and flags["prompt"] is None:
        for name, spec in flags.select().tasks.items():
            if spec.get(("prompts", "text")) is None:
                cure = "Set it to true, or choose other tasks, such as vs_reasoning or vs_published_text."
                raise agent.spec.error(["params", "visual_obs"], f"{name} has no text-only form. {cure}")
    return flags["tasks"], {}, None if agent.is_scripted else agent


@dataclass(frozen=True)
class _Game:
    task: Located
    entry: Located
    """Its part of the file: `agents`, and perhaps `num_episodes` and `seed`."""

    @property
    def name(self) -> str:
        return str(self.task.data["task"])

    @property
    def agents(self) -> list[Agent]:
        return [Agent(self.entry.at("agents", seat)) for seat in SEATS]

    def changes(self, experiment: Mapping[str, Any], tested: Agent | None) -> Values:
        """To its task, by dotted key path."""
        own = {**experiment, **self.entry.data}
        return {
            "doc_source.count": own.get("num_episodes", _DEFAULT_EPISODES),
            "doc_source.seed": own.get("seed", 0),
            "doc_source.both_seats": False,
            _SEATS_KEY: [agent.player(self.task, seat, tested) for seat, agent in enumerate(self.agents)],
        }


def _play(config: Located, flags: Settings, is_model_given: bool) -> tuple[Any, Values, Agent | None]:
    games = _games(config, flags)
    tested = _tested(games)
    if tested is None and is_model_given and not any(key.startswith(_SEATS_KEY) for key in flags["set"] or {}):
        raise games[0].entry.error(["agents"], "No seat is a model's. Make one a prompt_agent, or remove --model.")
    changes = [game.changes(config.data["experiment"], tested) for game in games]
    if "agents" in config.data:
        return flags["tasks"] or games[0].name, changes[0], tested
    # `set` would reach every game, and a group's keys replace a task's whole. So each task is written out in full.
    members, seen = [], Counter[str]()
    for game, own in zip(games, changes, strict=True):
        task = game.task
        for dotted, value in own.items():
            task = task.replace(key_path(dotted), value, game.entry.place())
        seen[game.name] += 1
        members.append(task.data | {"task": game.name if seen[game.name] == 1 else f"{game.name}_{seen[game.name]}"})
    return [{"group": "experiment", "task": members}], {}, tested


def _games(config: Located, flags: Settings) -> list[_Game]:
    """`--tasks` replaces a single game, and chooses among a list."""
    environment = config.data["environment"]
    wanted = flags.select().tasks if flags["tasks"] else {}
    if isinstance(environment, str) and wanted:
        if others := [name for name, task in wanted.items() if task.get(("environment", "type")) != "game_decision"]:
            raise config.error(["agents"], f"They play games, and {others[0]} is none. Give it a single `agent`.")
        return [_Game(task, config) for task in wanted.values()]
    entries = (
        [(environment, config)]
        if isinstance(environment, str)
        else [(name, config.at("environment", index, name)) for index, (name,) in enumerate(environment)]
    )
    known = Catalog.load(listed(flags["include_path"] or [])).tasks
    games = [_Game(known[f"vs_{name}_decision"], entry) for name, entry in entries]
    names = dict.fromkeys(game.name for game in games)
    if others := [name for name in wanted if name not in names]:
        raise config.error(["environment"], f"It doesn't list {others[0]}. Choose --tasks from: {', '.join(names)}.")
    return [game for game in games if game.name in (wanted or names)]


def _tested(games: Sequence[_Game]) -> Agent | None:
    """The first model, else the first person. Every game is saved under its name, so it must sit in them all."""
    asked = [agent for game in games for agent in game.agents if not agent.is_scripted]
    asked.sort(key=lambda agent: agent.is_person)
    if not asked:
        return None
    absences = [[game for game in games if not any(map(agent.is_same, game.agents))] for agent in asked]
    if all(absences):
        problem = "A run's results belong to one model or person, and none sits in all these games."
        raise absences[0][0].entry.error(["agents"], f"{problem} Choose some with --tasks, or split the file.")
    tested = asked[absences.index([])]
    # Its seats share one token cap, which must leave room for the one that thinks aloud.
    return max(filter(tested.is_same, asked), key=lambda agent: agent.wording["chain_of_thought"])
