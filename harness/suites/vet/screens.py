"""The screen on which a person watches a shell game, clicks an object and sees what it hid."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NotRequired

from harness.api.messages import Video
from harness.suites.vet.documents import asks_about_end, is_generated, plan_of
from harness.suites.vet.free_play import ShellGameFreePlay
from harness.suites.vet.overlay import HiddenBall, HiddenFace, TableOutlines, hidden, table
from harness.task.episode import Episode
from harness.task.task import Task
from harness.web.play.screen import Ending, Screen, TurnContent, frame_urls


class ShellGameContent(TurnContent):
    """A turn of the shell game. `table` is None if the choices can't be laid on the last frame."""

    table: TableOutlines | None


class ShellGameEnding(Ending):
    """The right answer and, for a video that we generated, what to draw over its last frame."""

    choices: Sequence[str]
    chosen: int
    accepted: Sequence[int]
    picture: NotRequired[str]
    table: NotRequired[TableOutlines]
    hidden: NotRequired[list[HiddenFace | HiddenBall]]
    are_slots: NotRequired[bool]
    """Whether the choices are the slots, from left to right."""


class ShellGameScreen(Screen):
    """The screen of a question about a shell game. `web/screen.js` draws it."""

    kind = "shell_game"
    assets = Path(__file__).with_name("web")
    shows_videos_once = True
    has_balanced_answers = True
    free_play = ShellGameFreePlay

    @classmethod
    def shuffles(cls, task: Task) -> bool:
        return True

    def content(self) -> ShellGameContent:
        doc = self.episode.doc
        ends_at_rest = is_generated(doc) and self.videos and self.videos[-1].indices[-1] == doc["total_frames"] - 1
        is_clickable = ends_at_rest and list(self.choices()) == doc.get("options")
        return {**super().content(), "table": table(plan_of(doc)) if is_clickable else None}

    @classmethod
    def ending(cls, episode: Episode, seat: str) -> ShellGameEnding | None:
        """A control task reveals nothing, since the person may yet play the same game with its motion."""
        assert episode.outcome
        details, task, doc = episode.outcome.details, episode.task, episode.doc
        if task.sampling.control or not task.has_media or "chosen" not in details:
            return None
        answer = ShellGameEnding(
            kind=cls.kind, choices=details["choices"], chosen=details["chosen"], accepted=details["accepted"]
        )
        parts = (part for message in episode.transcript[0].turn.messages for part in message.parts)
        videos = [part for part in parts if isinstance(part, Video)]
        if not (is_generated(doc) and videos and asks_about_end(doc)):
            return answer
        plan = plan_of(doc)
        # Any videos before the last are a few-shot prompt's examples.
        (picture,) = frame_urls(replace(videos[-1], indices=(doc["total_frames"] - 1,)))
        are_slots = list(details["choices"]) == doc.get("options")
        return {**answer, "picture": picture, "table": table(plan), "hidden": hidden(plan), "are_slots": are_slots}
