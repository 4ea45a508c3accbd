from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.api import Reply
from harness.scoring.actions import read_action, write_action
from harness.suites.vs.games.breakthrough import SPEC, Breakthrough, flipped, is_lost, positions_after, successors
from harness.suites.vs.games.open_spiel import state_after
from harness.suites.vs.match import Match, policy, seat_policies
from harness.utils.errors import UsageError

pytestmark = pytest.mark.games

RACE = "a7a6 h2h3 a6a5 h3h4 a5a4 h4h5 a4a3 h5h6"


def after(moves):
    game = Breakthrough(0)
    for move in moves.split():
        game.play({game.acting()[0]: move})
    return game


def random_turns(seed):
    game, rng = Breakthrough(0), Random(seed)
    while game.acting():
        (seat,) = game.acting()
        legal = game.legal_actions(seat)
        yield game.view(seat), legal
        game.play({seat: rng.choice(legal)})


def name(square):
    return "abcdefgh"[square % 8] + str(8 - square // 8)


def board_of(state):
    return [line[1:] for line in str(state).splitlines()[:8]]


def bits(board, seat):
    """The position with `seat` to move, built without the code under test."""
    offsets = {"bw"[seat]: 0, "wb"[seat]: 64}
    marks = "".join(board[:: -1 if seat else 1])
    return sum(1 << square + offsets[mark] for square, mark in enumerate(marks) if mark != ".")


def plain_minimax(position, depth):
    if is_lost(position):
        return -100 - depth
    if depth:
        return max(-plain_minimax(child, depth - 1) for child in successors(position))
    mine, theirs = (((side % 2**64).bit_length() - 1) // 8 for side in (position, flipped(position)))
    return mine - theirs


def test_black_starts_at_the_top_and_moves_first():
    game = Breakthrough(0)
    assert game.view(0)["board"] == ["b" * 8] * 2 + ["." * 8] * 4 + ["w" * 8] * 2
    assert (game.acting(), game.view(0)["colour"]) == ([0], "black")
    assert game.legal_actions(0)[:5] == ["a7a6", "a7b6", "b7a6", "b7b6", "b7c6"]
    assert game.frames(0) == game.frames(1)


def test_a_pawn_captures_only_diagonally_and_the_move_has_no_mark():
    assert [move for move in after(RACE).legal_actions(0) if move.startswith("a3")] == ["a3b2"]
    assert after(f"{RACE} a3b2").view(0)["board"][6] == "wbwwwww."


@pytest.mark.parametrize(("ending", "returns"), [("a3b2 h6g7 b2a1", [1, -1]), ("b7b6 h6g7 b6b5 g7h8", [-1, 1])])
def test_reaching_the_far_rank_wins(ending, returns):
    game = after(f"{RACE} {ending}")
    assert (game.acting(), game.returns()) == ([], returns)


@pytest.mark.parametrize("written", ["a3xb2", "a3 x b2", "a3-b2", "A3 to B2", "a3b2*"])
def test_the_usual_spellings_are_read(written):
    legal = after(RACE).legal_actions(0)
    assert read_action(Reply(write_action(written)), legal, Breakthrough.spellings) == ("ok", "a3b2")


@settings(max_examples=4)
@given(seed=st.integers(0, 10**6))
def test_bitboards_move_as_open_spiel_does(seed):
    for view, legal in random_turns(seed):
        state = state_after("breakthrough", view["history"])
        seat, children = state.current_player(), [state.child(action) for action in state.legal_actions()]
        expected = [bits(board_of(child), 1 - seat) for child in children]
        assert list(positions_after(view, legal).values()) == expected
        assert sorted(successors(bits(view["board"], seat))) == sorted(expected)
        assert [is_lost(after) for after in expected] == [child.is_terminal() for child in children]
        assert flipped(bits(view["board"], seat)) == bits(view["board"], 1 - seat)


@settings(max_examples=120)
@given(data=st.data(), depth=st.integers(1, 6))
def test_alpha_beta_gives_even_probabilities_to_just_the_moves_that_minimax_finds_best(data, depth):
    """The deeper the search, the fewer the pawns, so that minimax can finish."""
    most = {1: 12, 2: 10, 3: 8, 4: 6, 5: 4, 6: 3}[depth]
    squares = [square for square in range(8, 56) if 2 <= square % 8 < 6]
    places = data.draw(st.lists(st.sampled_from(squares), min_size=2, max_size=most, unique=True))
    marks = {square: "bw"[index % 2] for index, square in enumerate(places)}
    view = {"colour": "black", "board": ["".join(marks.get(8 * y + x, ".") for x in range(8)) for y in range(8)]}
    steps = [name(start) + name(start + step) for start in places[::2] for step in (7, 8, 9)]
    legal = set(successors(bits(view["board"], 0)))
    values = {
        move: -plain_minimax(after, depth - 1) for move, after in positions_after(view, steps).items() if after in legal
    }
    best = [move for move, value in values.items() if value == max(values.values())]
    probs = SPEC.policies["alpha_beta"](view, list(values), None, depth)
    assert probs == dict.fromkeys(best, 1 / len(best))


@pytest.mark.parametrize("player", ["oracle", {"type": "alpha_beta", "depth": 4}])
def test_a_searcher_takes_a_win_and_stops_a_loss(player):
    def choices(moves, seat):
        game = after(moves)
        return set(policy(SPEC, player, "seats")(game.view(seat), game.legal_actions(seat), None))

    assert choices(f"{RACE} a3b2", 1) == {"a1b2", "c1b2"}
    assert choices(f"{RACE} a3b2 h6g7", 0) == {"b2a1", "b2c1"}


@pytest.mark.parametrize("seat", [0, 1])
def test_the_oracle_beats_the_tree_search(seat):
    players = ["oracle", "mcts"][:: -1 if seat else 1]
    match = Match(Breakthrough(0), seat_policies(SPEC, players, "seats"), seed=seat)
    match.play_on()
    assert match.game.returns()[seat] == 1


@pytest.mark.parametrize("depth", [0, 9, 2.5, "3", True])
def test_a_bad_depth_is_refused(depth):
    with pytest.raises(UsageError, match=r"alpha_beta: depth is .* a whole number from 1 to 8"):
        SPEC.policies["alpha_beta"](*next(random_turns(0)), None, depth)


def test_perception_counts_squares_and_then_pawns():
    grader, view = SPEC.grader, Breakthrough(0).view(0)
    truth = grader.truth(view)
    assert grader.grade(grader.blank(view), truth) == (0.5, 0)
    assert grader.grade({"board": view["board"]}, truth) == (1, 1)
    assert grader.grade({"board": after("a7a6").view(0)["board"]}, truth) == (62 / 64, 31 / 33)
