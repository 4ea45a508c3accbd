"""Overcooked: two chefs make onion soup in a cramped kitchen."""

from harness.envs.games.game import Kit
from harness.envs.games.overcooked.percept import KitchenPercept
from harness.envs.games.overcooked.policies import oracle, solo
from harness.envs.games.overcooked.rules import Overcooked

KIT = Kit(rules=Overcooked, policies={"oracle": oracle, "solo": solo}, percept=KitchenPercept())
