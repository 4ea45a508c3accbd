"""A tournament as the page gets it: its ratings, and who beat whom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TypedDict, cast

from harness.results.leaderboard import LeaderboardEntry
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
    runs: list[list[str | None]]
    """For each of those tallies, the id of its run."""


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


@dataclass(frozen=True)
class SavedTournament:
    """A checked `tournament.json`."""

    result: TournamentResult
    runs: Sequence[Path | None]
    """For each pairing that was played, its results file."""

    @classmethod
    def open(cls, path: Path) -> "SavedTournament":
        """Raises `UsageError` if the file is damaged."""
        result = cast(TournamentResult, read_checked(path, "tournament"))
        names = (pairing["results"] for pairing in result["pairings"])
        return cls(result, [path.parent.parent / PurePath(name).name if name else None for name in names])


def describe_tournament(saved: SavedTournament, entries: Mapping[Path, LeaderboardEntry]) -> TournamentOverview:
    """`entries` has each of its runs that could be read."""
    result = saved.result
    ids = {
        (pairing["task"], frozenset(pairing["players"])): entries[path].id
        for pairing, path in zip(result["pairings"], saved.runs, strict=True)
        if path and path in entries
    }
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
                "runs": [
                    [ids.get((task, frozenset([player["name"], other["name"]]))) for other in players]
                    for task in result["tasks"]
                ],
            }
            for player in players
        ],
        "notes": list(tournament_notes(result)),
    }
