"""What a player is shown of a puzzle: templates filled with public facts, and boards as pictures or descriptions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from harness.api.environment import Stage
from harness.api.messages import Part, Text
from harness.api.source import Doc
from harness.envs.puzzles.board import FULL_LEVEL
from harness.envs.puzzles.game import Game
from harness.spec.yaml_file import load_yaml


@cache
def shipped_templates() -> Mapping[str, str]:
    """Kept out of the tasks' files, since a task that sets one parameter replaces its whole `environment`."""
    return load_yaml(Path(str(files("harness.tasks"))) / "vre" / "_templates.yaml").data


@dataclass
class Wording:
    """For one board of a document."""

    stage: Stage
    templates: Mapping[str, str]
    settings: Mapping[str, Any]
    """The facts of the protocol, which every template can read."""
    doc: Doc
    phase: str
    game: Game

    def say(self, template: str, **particulars: Any) -> str:
        """Templates get public facts only, never the document."""
        return self._fill(template, {**self._facts, **particulars})

    def board(self, *, is_first: bool) -> Part:
        """The first description in a conversation comes with the legend."""
        if self.settings["boards"] == "pictures":
            return self._picture
        legend = f"{self.say('legend', full_level=FULL_LEVEL)}\n\n" if is_first else ""
        description = self.doc[f"{self.phase}_image_description"]
        return Text(f"{legend}{self.say('description', phase=self.phase, description=description)}\n\n")

    @cached_property
    def _picture(self) -> Part:
        return self.stage.image(self.doc, self.doc[f"{self.phase}_image"])

    @cached_property
    def _facts(self) -> dict[str, Any]:
        facts = {
            **self.settings,
            "engine": self.doc["definition"]["engine"],
            "arrangement": self.game.board.arrangement,
            "one_way": self.game.board.one_way,
            "actions": self.game.actions,
            "max_actions": self.game.rule.max_actions,
        }
        return facts | {"controls": self._fill("controls", facts)}

    def _fill(self, template: str, facts: Mapping[str, Any]) -> str:
        return self.stage.fill(self.templates[template], facts).strip()
