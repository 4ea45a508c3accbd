"""A tournament as the page gets it: its ratings, and who beat whom."""

from pathlib import Path
from typing import TypedDict, cast

from harness.results.saved import read_checked
from harness.results.tournament import Tally, TournamentResult, head_to_head, tournament_notes
from harness.scoring.ratings import Rating
from harness.utils.hashing import digest


class PlayerOverview(TypedDict):
    """A `PlayerRecord`. Its lists have an entry for each game."""

    label: str
    is_fixed: bool
    overall: Rating | None
    ratings: list[Rating | None]
    tallies: list[list[Tally | None]]
    """Against each player in turn."""


class TournamentOverview(TypedDict):
    """A saved tournament. The best player comes first."""

    id: str
    date: float
    tasks: list[str]
    matches: int
    incomplete: bool
    spent: float | None
    players: list[PlayerOverview]
    notes: list[str]


def describe_tournament(path: Path) -> TournamentOverview:
    """Read a `tournament.json`. Raises `UsageError` if it is damaged."""
    result = cast(TournamentResult, read_checked(path, "tournament"))
    players, games = result["players"], [head_to_head(result, task) for task in result["tasks"]]
    return {
        "id": digest(result["date"])[:12],
        "date": result["date"],
        "tasks": result["tasks"],
        "matches": result["matches"],
        "incomplete": result["incomplete"],
        "spent": result["spent"],
        "players": [
            {
                "label": player["name"],
                "is_fixed": player["is_fixed"],
                "overall": player["overall"],
                "ratings": [player["games"].get(task) for task in result["tasks"]],
                "tallies": [[game.get((player["name"], other["name"])) for other in players] for game in games],
            }
            for player in players
        ],
        "notes": list(tournament_notes(result)),
    }
