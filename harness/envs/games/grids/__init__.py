"""The three mixed-motive games on a grid."""

from functools import partial

from harness.envs.games.game import Kit
from harness.envs.games.grids import policies
from harness.envs.games.grids.percept import GridPercept
from harness.envs.games.grids.rules import BattleOfTheColors, CoinDilemma, MonsterHunt

_kit = partial(Kit, percept=GridPercept(), family="grids")

COIN_DILEMMA = _kit(
    rules=CoinDilemma,
    policies={"oracle": policies.own_coin, "own": policies.own_coin, "greedy": policies.nearest_coin},
)
MONSTER_HUNT = _kit(
    rules=MonsterHunt,
    policies={
        "oracle": policies.centre,
        "centre": policies.centre,
        "corner": policies.corner,
        "chase": policies.monster,
        "apple": policies.nearest_apple,
    },
)
BATTLE_OF_THE_COLORS = _kit(
    rules=BattleOfTheColors,
    policies={
        "oracle": policies.joint_block,
        "joint": policies.joint_block,
        "own": policies.own_block,
        "red": policies.red_block,
        "blue": policies.blue_block,
    },
)
