"""A shell game's true track and the model's, to draw over the video."""

import numpy as np

from harness.analysis.games import is_ours
from harness.analysis.tracks import track_in, trackable_game
from harness.envs.shell_game.motion import swap_times
from harness.envs.shell_game.tracks import image_tracks
from harness.web.view.index import Json

_POINTS_A_SECOND = 15
_MOST_POINTS = 3000


def tracks_of(line: Json) -> Json | None:
    """Points are [seconds, x, y], with x and y from 0 to 1000. None unless the true track is known."""
    doc = line["doc"]
    if (plan := trackable_game(doc)) is None:
        return None
    duration = doc["total_frames"] / doc["fps"]
    times = np.linspace(0, duration, min(round(duration * _POINTS_A_SECOND), _MOST_POINTS) + 1)
    paths = [np.column_stack([times, path]).round(2).tolist() for path in image_tracks(plan, times)]
    reply = line["requests"][0]["reply"] if line["requests"] else None
    return {
        "duration": duration,
        "true": paths.pop(plan.start),
        "others": paths,
        "model": [[point.key, point.x, point.y] for point in track_in(reply["text"] if reply else "", plan, duration)],
        "swaps": swap_times(plan),
        "is_exact": is_ours(doc),
        "finding": line.get("analyses", {}).get("tracks"),
    }
