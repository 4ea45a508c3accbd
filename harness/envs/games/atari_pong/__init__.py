"""Atari Pong, against the cartridge's own player."""

from harness.envs.games.atari_pong.percept import PongPercept
from harness.envs.games.atari_pong.policies import follow, intercept
from harness.envs.games.atari_pong.rules import AtariPong
from harness.envs.games.game import Kit

KIT = Kit(rules=AtariPong, policies={"oracle": intercept, "follower": follow}, percept=PongPercept())
