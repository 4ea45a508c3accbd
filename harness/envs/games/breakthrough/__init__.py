"""Breakthrough: a race of pawns to the far side of the board."""

from functools import partial

from harness.envs.games.breakthrough.alpha_beta import alpha_beta
from harness.envs.games.breakthrough.oracle import oracle
from harness.envs.games.breakthrough.percept import BoardPercept
from harness.envs.games.breakthrough.rules import ENGINE, Breakthrough
from harness.envs.games.game import Kit
from harness.envs.games.open_spiel import tree_search

KIT = Kit(
    rules=Breakthrough,
    policies={"oracle": oracle, "alpha_beta": alpha_beta, "mcts": partial(tree_search, ENGINE)},
    percept=BoardPercept(),
)
