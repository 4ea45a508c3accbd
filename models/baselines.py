"""The floor and the ceiling of every task."""

from random import Random

from harness.api.environment import Environment, Turn
from harness.api.model import Baseline


class RandomBaseline(Baseline):
    def reply(self, environment: Environment, turn: Turn, rng: Random) -> str:
        return environment.random_reply(turn, rng)


class OracleBaseline(Baseline):
    def reply(self, environment: Environment, turn: Turn, rng: Random) -> str:
        return environment.oracle_reply(turn)
