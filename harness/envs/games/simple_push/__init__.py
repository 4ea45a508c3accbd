"""Simple Push: a blocker keeps a charger away from a target."""

from harness.envs.games.game import Kit
from harness.envs.games.simple_push.percept import PushPercept
from harness.envs.games.simple_push.policies import charge, chase, look_ahead, settle
from harness.envs.games.simple_push.rules import SimplePush

KIT = Kit(
    rules=SimplePush,
    policies={"oracle": look_ahead, "builtin": charge, "sitter": settle, "chaser": chase},
    percept=PushPercept(),
)
