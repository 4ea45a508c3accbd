"""The agents of VS-Bench's experiment files, as our players."""

from dataclasses import dataclass
from typing import Any

from harness.api.errors import UsageError
from harness.api.registry import GAMES
from harness.envs.games.game import Kit
from harness.envs.games.players import BUILT_IN, MODEL, Player
from harness.run.person import HUMAN
from harness.run.settings import Settings
from harness.spec.located import Located
from harness.spec.presets import Preset

_DEFAULT_MODEL = "gpt-4.1"
_DEFAULT_MCTS = {"uct_c": 2, "max_simulations": 100, "rollout_count": 10}
# In Kuhn poker, the only game that has one here, their CFR agent plays a fixed table of the equilibrium.
_SCRIPTED = {"random_agent": "random", "mcts_agent": "mcts", "cfr_agent": "nash", "builtin_agent": BUILT_IN}


@dataclass(frozen=True)
class Agent:
    spec: Located
    """Its `type` and `params`."""

    @property
    def type(self) -> str:
        return str(self.spec.data["type"])

    @property
    def is_scripted(self) -> bool:
        return self.type in _SCRIPTED

    @property
    def is_person(self) -> bool:
        return self.type.startswith("human_agent")

    @property
    def identity(self) -> dict[str, Any]:
        """Who a model or a person is, in the keys of a run's settings, which are also those of a seat."""
        if self.is_person:
            return {"model": HUMAN, "model_args": {"participant": f"player_{int(self.type.partition(':')[2])}"}}
        return {"model": self._params.get("model", _DEFAULT_MODEL)}

    @property
    def wording(self) -> dict[str, Any]:
        is_blind = str(self._params.get("visual_obs")).lower() in ("false", "no", "off")
        return {"observation": "text" if is_blind else "picture", "chain_of_thought": self.type == "cot_agent"}

    @property
    def prompt(self) -> str | None:
        """The variant that has its wording."""
        parts = {"text": self.wording["observation"] == "text", "cot": self.wording["chain_of_thought"]}
        return "_".join(name for name, applies in parts.items() if applies) or None

    def is_same(self, other: "Agent") -> bool:
        """The same model or person, however each is asked."""
        return not (self.is_scripted or other.is_scripted) and str(self.identity).lower() == str(other.identity).lower()

    def preset(self) -> Preset:
        try:
            return Settings(self.identity).preset
        except UsageError as error:
            raise self.spec.error(["params", "model"], f"{error} A preset file of your own also serves.") from error

    def player(self, task: Located, seat: int, tested: "Agent | None") -> Player:
        """The run's prompt has the wording of `tested`, so a seat states only where its own differs."""
        self._check_seat(task.data["doc_source"]["game"], seat)
        if self.is_scripted or tested is None:
            # A default that was spelled out would make it another opponent than the one that the anchors name.
            changed = {key: value for key, value in self._params.items() if _DEFAULT_MCTS.get(key, value) != value}
            return {"type": _SCRIPTED[self.type], **changed} if changed else _SCRIPTED[self.type]
        own = {key: value for key, value in self.wording.items() if value != tested.wording[key]}
        if self.is_same(tested):
            return own or MODEL
        presets_own = self.preset().generation_kwargs
        if own.get("chain_of_thought"):
            room_to_think = task.get(("prompts", "cot", "generation_kwargs")) or {}
            own["gen_kwargs"] = {key: value for key, value in room_to_think.items() if key not in presets_own}
        return self.identity | own

    def _check_seat(self, game: str, seat: int) -> None:
        kit: Kit = GAMES.get(game)
        name = _SCRIPTED.get(self.type, MODEL)
        if seat in kit.rules.built_in_seats:
            if name != BUILT_IN:
                raise self.spec.error(["type"], f"Only builtin_agent can take seat {seat} of {game}.")
        elif name not in (playable := {MODEL, "random", *kit.policies}):
            others = ", ".join(agent for agent, policy in _SCRIPTED.items() if policy in playable)
            problem = f"{self.type} can't take seat {seat} of {game}."
            raise self.spec.error(["type"], f"{problem} Choose from: prompt_agent, cot_agent, human_agent:N, {others}.")

    @property
    def _params(self) -> dict[str, Any]:
        return dict(self.spec.data.get("params") or {})
