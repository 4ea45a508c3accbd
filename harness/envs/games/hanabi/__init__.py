"""Hanabi for two: each sees only the other's cards."""

from harness.envs.games.game import Kit
from harness.envs.games.hanabi.oracle import oracle
from harness.envs.games.hanabi.percept import Table
from harness.envs.games.hanabi.policies import bold, careful
from harness.envs.games.hanabi.rules import Hanabi

KIT = Kit(rules=Hanabi, policies={"oracle": oracle, "careful": careful, "bold": bold}, percept=Table())
