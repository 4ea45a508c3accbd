"""Knights Archers Zombies: an archer and a knight hold off zombies together."""

from harness.envs.games.game import Kit
from harness.envs.games.knights_archers_zombies.percept import FieldPercept
from harness.envs.games.knights_archers_zombies.policies import hunt
from harness.envs.games.knights_archers_zombies.rules import KnightsArchersZombies

KIT = Kit(rules=KnightsArchersZombies, policies={"oracle": hunt}, percept=FieldPercept())
