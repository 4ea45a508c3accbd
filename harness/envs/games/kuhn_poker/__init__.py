"""Kuhn poker: three cards, one bet, and a known equilibrium."""

from harness.envs.games.game import Kit
from harness.envs.games.kuhn_poker.beliefs import forecast
from harness.envs.games.kuhn_poker.percept import Table
from harness.envs.games.kuhn_poker.policies import cfr, mcts, nash
from harness.envs.games.kuhn_poker.rules import KuhnPoker

KIT = Kit(
    rules=KuhnPoker,
    policies={"oracle": nash, "nash": nash, "cfr": cfr, "mcts": mcts},
    percept=Table(),
    forecast=forecast,
)
