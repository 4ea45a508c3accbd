"""The result of a tournament: its file, its tables and its plot."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

import numpy as np

from harness.results.plots import COLOURS, GREY, WIDTH, chance_style, marker_style, wrapped
from harness.results.saved import TOURNAMENT_FILE
from harness.results.tables import markdown_table, printable
from harness.scoring.ratings import MatchResult, Rating, Strength, strengths
from harness.utils.files import atomic_path, write_json
from harness.utils.hashing import derive_seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PLOT_FILE = "tournament.png"

_MOSTLY = 0.5


class PlayerRecord(TypedDict):
    """The ratings of a model or a scripted player."""

    name: str
    is_fixed: bool
    overall: Rating | None
    """The mean over the games. None unless it has a rating in each."""
    games: dict[str, Rating]


class PairingRecord(TypedDict):
    """The finished matches of two players in one game. Each list has an entry for each of `players`."""

    task: str
    players: list[str]
    wins: list[int]
    draws: int
    distinct: int
    missing: int
    returns: list[float]
    moves: list[float]
    fallbacks: list[float]
    results: str | None


class TournamentResult(TypedDict):
    """The content of `tournament.json`. `schemas/tournament.schema.json` describes each key."""

    format_version: Literal[1]
    date: float
    seed: int
    tasks: list[str]
    matches: int
    incomplete: bool
    spent: float | None
    players: list[PlayerRecord]
    pairings: list[PairingRecord]


class Tally(NamedTuple):
    """One player's matches against another."""

    wins: int
    draws: int
    losses: int


def rate_players(
    models: Sequence[str], matches: Mapping[str, Sequence[MatchResult]], fixed: Mapping[str, Mapping[str, float]]
) -> list[PlayerRecord]:
    """The models and the scripted players, best first. `matches` and `fixed` are by game."""
    games = {}
    for task, points in fixed.items():
        games[task] = strengths(matches[task], points, np.random.default_rng(derive_seed(task)))
        games[task] |= {name: Strength(value, np.array([value]), True, True) for name, value in points.items()}
    players: list[PlayerRecord] = []
    for name in dict.fromkeys([*models, *(name for points in fixed.values() for name in points)]):
        own = {task: game[name] for task, game in games.items() if name in game}
        overall = Strength.mean(list(own.values())).rating() if len(own) == len(games) else None
        ratings = {task: strength.rating() for task, strength in own.items()}
        players.append({"name": name, "is_fixed": name not in models, "overall": overall, "games": ratings})
    return sorted(players, key=lambda player: -player["overall"]["rating"] if player["overall"] else math.inf)


def save_tournament(folder: Path, result: TournamentResult) -> Path:
    """Write the result, and then the plot, so that a fault in drawing loses nothing. Returns the result's path."""
    folder.mkdir()
    write_json(folder / TOURNAMENT_FILE, result)
    with atomic_path(folder / PLOT_FILE) as scratch:
        draw_tournament(result).savefig(scratch)
    return folder / TOURNAMENT_FILE


def head_to_head(result: TournamentResult, task: str) -> dict[tuple[str, str], Tally]:
    """By player and opponent, the tallies of one game. A pair without a finished match has none."""
    tallies = {}
    for pairing in result["pairings"]:
        (first, second), (won, lost) = pairing["players"], pairing["wins"]
        if pairing["task"] == task and pairing["distinct"]:
            tallies[first, second] = Tally(won, pairing["draws"], lost)
            tallies[second, first] = Tally(lost, pairing["draws"], won)
    return tallies


def tournament_tables(result: TournamentResult) -> str:
    """The head-to-head matrix of each game, the ratings, and what a reader must know of them."""
    players, tasks = result["players"], result["tasks"]
    numbers = [str(number) for number in range(1, len(players) + 1)]
    parts = []
    for task in tasks:
        tallies, rows = head_to_head(result, task), []
        for number, player in zip(numbers, players, strict=True):
            cells = ("-".join(map(str, tallies.get((player["name"], other["name"]), ()))) for other in players)
            rows.append([number, printable(player["name"]), *cells])
        parts.append(
            f"{task}: wins-draws-losses of the row's player\n{markdown_table(['#', 'Player', *numbers], rows, 2)}"
        )
    each = tasks if tasks[1:] else []
    rows = [
        [
            *(number, printable(player["name"]), _in_words(player["overall"], player["is_fixed"])),
            *(_in_words(player["games"].get(task), player["is_fixed"]) for task in each),
        ]
        for number, player in zip(numbers, players, strict=True)
    ]
    table = markdown_table(["#", "Player", "Rating", *each], rows, left_aligned=2)
    notes = "\n".join(map(printable, tournament_notes(result)))
    return "\n\n".join(filter(None, [*parts, f"{_title(result)}\n{table}", notes]))


def draw_tournament(result: TournamentResult) -> "Figure":
    """The ratings with their intervals and, beside them, each player's share of the points against each other."""
    from matplotlib.figure import Figure

    players = result["players"]
    figure = Figure(figsize=(WIDTH + 0.4 * len(players), 1.7 + 0.42 * len(players)), dpi=150, layout="constrained")
    ratings, matrix = figure.subplots(1, 2, sharey=True, width_ratios=[3.4, 0.4 * len(players)])
    figure.suptitle(f"{_title(result)}\n{wrapped(', '.join(result['tasks']), 90)}", x=0.02, ha="left", fontsize=9)
    _draw_ratings(ratings, players)
    _draw_matrix(matrix, result)
    names = [wrapped(f"{number}. {player['name']}", 28) for number, player in enumerate(players, start=1)]
    ratings.set_yticks(range(len(players)), names, fontsize=8)
    return figure


def _draw_ratings(axes: "Axes", players: Sequence[PlayerRecord]) -> None:
    rated = [(row, player, rating) for row, player in enumerate(players) if (rating := player["overall"])]
    values = [0, *(end for *_, own in rated for end in (own["low"], own["rating"], own["high"]) if end is not None)]
    margin = 0.1 * (max(values) - min(values)) + 10
    left, right = min(values) - margin, max(values) + margin
    for row, player, rating in rated:
        if player["is_fixed"]:
            axes.axvline(rating["rating"], **chance_style())
            axes.plot(rating["rating"], row, marker="D", markersize=4, color=GREY)
            continue
        low, high = rating["low"], rating["high"]
        axes.hlines(row, left if low is None else low, right if high is None else high, color=COLOURS[0])
        axes.plot(rating["rating"], row, **marker_style(0), zorder=3)
        for end, edge, arrow in ((low, left, "<"), (high, right, ">")):
            if end is None:
                axes.plot(edge, row, marker=arrow, markersize=5, color=COLOURS[0], clip_on=False)
    axes.set_xlim(left, right)
    axes.set_xlabel("Rating (grey: fixed; arrow: unbounded)", fontsize=8)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_matrix(axes: "Axes", result: TournamentResult) -> None:
    names = [player["name"] for player in result["players"]]
    games = [head_to_head(result, task) for task in result["tasks"]]
    shares = np.full((len(names), len(names)), np.nan)
    for row, column in np.ndindex(len(names), len(names)):
        tallies = [game[pair] for game in games if (pair := (names[row], names[column])) in game]
        if len(tallies) == len(games):
            shares[row, column] = share = 100 * fmean((tally.wins + tally.draws / 2) / sum(tally) for tally in tallies)
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", fontsize=8)
    axes.imshow(shares, cmap="RdBu", vmin=-40, vmax=140, aspect="auto")  # Its pale middle, for black text.
    axes.set_xticks(range(len(names)), [str(number + 1) for number in range(len(names))], fontsize=8)
    axes.set_xlabel("% of points won by the row", fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _title(result: TournamentResult) -> str:
    return "Incomplete. " * result["incomplete"] + f"Ratings with 95% intervals, {result['matches']} matches a pair"


def _in_words(rating: Rating | None, is_fixed: bool) -> str:
    if rating is None:
        return "-"
    low, high = ("?" if end is None else round(end) for end in (rating["low"], rating["high"]))
    return f"{round(rating['rating'])} ({'fixed' if is_fixed else f'{low} to {high}'})"


def tournament_notes(result: TournamentResult) -> Iterator[str]:
    """What a reader must know of the ratings."""
    pairings = result["pairings"]
    ratings = [rating for player in result["players"] for rating in player["games"].values()]
    if any(None in (rating["low"], rating["high"]) for rating in ratings):
        yield "?: The interval is unbounded on this side, as when a player won or lost every match. Use its other end."
    finished = sum(result["matches"] - pairing["missing"] for pairing in pairings)
    if missing := sum(pairing["missing"] for pairing in pairings):
        yield f"{missing:,} of {missing + finished:,} matches are unfinished. They count for neither player."
    if repeats := finished - sum(pairing["distinct"] for pairing in pairings):
        yield (
            f"{repeats:,} of {finished:,} matches had exactly the same moves as an earlier one, so they don't narrow "
            "the intervals. Models that sample (--gen_kwargs temperature=1) repeat less."
        )
    moves, fallbacks = Counter[str](), Counter[str]()
    for pairing in pairings:
        moves.update(dict(zip(pairing["players"], pairing["moves"], strict=True)))
        fallbacks.update(dict(zip(pairing["players"], pairing["fallbacks"], strict=True)))
    for name, count in (+fallbacks).items():
        mostly = " Its rating mostly measures those fallback moves." * (count > _MOSTLY * moves[name])
        yield (
            f"{name} named no legal action for {count:,} of {moves[name]:,} moves, so fallback moves were "
            f"played.{mostly}"
        )
