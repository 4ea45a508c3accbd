"""The prompts of the games. A template gets only a seat's view, so it can't give a secret away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Literal, TypedDict

from harness.api.environment import EnvContext
from harness.api.messages import Message, Text
from harness.api.registry import GAMES
from harness.api.source import Doc
from harness.suites.vs.games import Frame, View, other
from harness.utils.errors import UsageError

_OPTIONAL_VARIABLES = dict.fromkeys(["partner", "own_actions", "worth", "recent_moves"])
"""The template variables that only some tracks give."""


Pictures = bool | Literal["if_needed"]


class PromptSettings(TypedDict, total=False):
    """The keys of `environment` that are passed on to `GamePromptBuilder`."""

    observation: Literal["picture", "text"]
    chain_of_thought: bool
    persona: str
    templates: Mapping[str, str]
    pictures: Pictures
    prompt_version: Literal[1, 2]


@dataclass(frozen=True, kw_only=True)
class GamePromptBuilder:
    """Builds the messages that one seat is sent, from the Jinja templates in `tasks/vs`."""

    observation: Literal["picture", "text"] = "picture"
    chain_of_thought: bool = False
    persona: str = ""
    templates: Mapping[str, str] = field(default_factory=dict)
    """Templates that replace the game's own of the same names."""
    pictures: Pictures = True
    """A baseline never looks, so it has "if_needed", and gets the text observation wherever one can stand in.

    False leaves out pictures that the text still mentions. The saved runs of earlier baselines have it.
    """
    prompt_version: Literal[1, 2] = 1
    """The shipped tasks set 2. Saved runs and task files without the key keep the prompts that they were paid for."""

    def messages(
        self,
        context: EnvContext,
        doc: Doc,
        track: str,
        seat: int,
        view: View,
        frames: Sequence[Frame],
        **extra_variables: object,
    ) -> tuple[Message, Message]:
        """The system message and the user message. `track` names the template that joins the others."""
        observation = "text" if self._spares_pictures(doc["game"], track) else self.observation
        variables = {"seat": seat, "other": other(seat), "view": view, "picture_count": len(frames)}
        variables |= {"is_text": observation == "text", **_OPTIONAL_VARIABLES, **extra_variables}
        parts = {
            "rules": self.render(context, doc, "rules", **variables),
            "observation": self.render(context, doc, observation, **variables),
            "question": self.render(context, doc, "describe", **variables) if track == "perception" else "",
            "other_player": self.render(context, doc, "other_player", **variables),
            "answer_format": self.render(context, doc, "answer_format", track=track),
        }
        has_pictures = observation == "picture" and self.pictures
        pictures = [context.image(doc, frame) for frame in frames] if has_pictures else []
        return (
            Message("system", (Text(self.render(context, doc, "system", track=track)),)),
            Message("user", (*pictures, Text(self.render(context, doc, track, **variables, **parts)))),
        )

    def render(self, context: EnvContext, doc: Doc, name: str, **variables: object) -> str:
        """Fill the template called `name` for the document's game."""
        if (template := self.templates.get(name) or _load_template(name, doc["game"])) is None:
            hint = f"Add {name}.jinja to its templates, or set environment.templates.{name}."
            raise UsageError(f"The game {doc['game']} has no template {name!r}. {hint}")
        settings = {
            "chain_of_thought": self.chain_of_thought,
            "persona": self.persona,
            "prompt_version": self.prompt_version,
        }
        return context.fill(template, settings | variables).strip()

    def _spares_pictures(self, game: str, track: str) -> bool:
        """A task's own templates may mention a picture whatever the observation is."""
        may_be_text = self.pictures == "if_needed" and track != "perception" and not self.templates
        return may_be_text and _load_template("text", game) is not None


@cache
def _load_template(name: str, game: str) -> str | None:
    shared = files("harness.tasks") / "vs"
    for folder in (shared / game, GAMES.get(game).templates, shared):
        if folder is not None and (path := folder / f"{name}.jinja").is_file():
            return str(path.read_text("utf-8"))
    return None
