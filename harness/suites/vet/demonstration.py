"""Demonstrations of shell games. With the prompt `sgcot`, a reply is the target's true track and then the answer."""

from harness.api.environment import Turn
from harness.config.fields import Fields
from harness.envs.demonstrations import Demonstrator
from harness.suites.vet.documents import asks_about_end
from harness.suites.vet.motion import image_tracks, total_frames
from harness.suites.vet.plan import Plan
from harness.suites.vet.scene import GameKind
from harness.suites.vet.track_analysis import trackable_game
from harness.suites.vet.track_format import SCALE, Point, write_tracks
from harness.task.episode import Episode

STEP = 0.5
"""Seconds between two points. Molmo2 keeps to it at any frame rate."""
LABELS: dict[GameKind, str] = {"cup": "the cup that contains the ball", "card": "the Queen of Hearts"}


class ShellGameDemonstrator(Demonstrator):
    """Answers a question about a generated shell game."""

    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        task = episode.task
        if not task.has_media and "swaps" not in str(task.config.doc_to_text):
            raise task.spec.error(
                [],
                f"{task.name} shows neither the video nor the swaps, so a model can't learn to answer it. Choose a "
                "task that shows one of them.",
            )

    def reply(self, turn: Turn) -> str | None:
        task, doc = self.episode.task, self.episode.doc
        if task.prompt != "sgcot" or not asks_about_end(doc) or (plan := trackable_game(doc)) is None:
            return super().reply(turn)
        fields = Fields(task.config)
        options = fields.choices(doc)
        answer = options[fields.target_indices(doc, options)[0]] if options else fields.targets(doc)[0]
        return f"{_true_track(plan)} Answer: {answer.lower()}."


def point_times(plan: Plan) -> list[float]:
    """The times of the points of a track, in seconds."""
    last_frame = (total_frames(plan) - 1) / plan.fps
    return [number * STEP for number in range(int(last_frame / STEP) + 1)]


def _true_track(plan: Plan) -> str:
    times = point_times(plan)
    places = image_tracks(plan, times)[plan.start].round().clip(0, SCALE).astype(int).tolist()
    return write_tracks(LABELS[plan.game], (Point(time, 1, x, y) for time, (x, y) in zip(times, places, strict=True)))
