"""Monster Hunt is drawn as every grid game is."""

from harness.renderers.games.grids import draw

__all__ = ["draw"]
