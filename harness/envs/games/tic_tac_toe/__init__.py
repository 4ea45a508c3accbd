"""Tic-tac-toe, the quick start."""

from harness.envs.games.game import Kit
from harness.envs.games.tic_tac_toe.policies import mcts, minimax
from harness.envs.games.tic_tac_toe.rules import TicTacToe

KIT = Kit(rules=TicTacToe, policies={"oracle": minimax, "mcts": mcts})
