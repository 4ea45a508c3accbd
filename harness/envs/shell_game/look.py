"""How a scene looks. Nothing here bears on the game. Colours are linear RGB, and angles are in degrees."""

from typing import NamedTuple

Colour = tuple[float, float, float]

COLOURS: dict[str, Colour] = {
    "Black": (0.018, 0.018, 0.02),
    "Blue": (0.02, 0.22, 0.8),
    "Cream": (0.85, 0.74, 0.5),
    "Green": (0.02, 0.5, 0.12),
    "Maroon": (0.25, 0.01, 0.03),
    "Navy": (0.025, 0.08, 0.27),
    "Orange": (0.9, 0.24, 0.015),
    "Pink": (0.88, 0.3, 0.48),
    "Purple": (0.26, 0.04, 0.52),
    "Red": (0.75, 0.012, 0.012),
    "Sky": (0.3, 0.6, 0.88),
    "Teal": (0.01, 0.36, 0.36),
    "White": (0.87, 0.865, 0.85),
    "Yellow": (0.88, 0.72, 0.03),
}
CLEAR = "Clear"
"""In place of a colour: a cup that can be seen through."""

BALL_COLOURS = ("Red", "Blue", "Yellow", "Green", "Orange", "Purple", "Pink")
CARD_BACKS = ("Navy", "Maroon", "Black", "Teal", "Purple", "Orange")
DISTINCT_CUPS = ("Blue", "Yellow", "Black", "White", "Maroon", "Sky", "Pink")
"""They differ in lightness or between blue and yellow, as red-green colour blindness needs."""

FINISHES = {"gloss": (0.3, 0.0), "matte": (0.75, 0.0), "metal": (0.42, 0.6)}
"""Roughness, and how metallic."""

LIGHTS: dict[str, Colour] = {"day": (1.0, 0.96, 0.9), "warm": (1.0, 0.83, 0.62), "cool": (0.82, 0.92, 1.0)}

TABLES: dict[str, tuple[str, Colour]] = {
    "oak": ("wood", (0.46, 0.28, 0.135)),
    "pine": ("wood", (0.66, 0.49, 0.27)),
    "cherry": ("wood", (0.3, 0.09, 0.04)),
    "walnut": ("wood", (0.13, 0.068, 0.038)),
    "driftwood": ("wood", (0.27, 0.255, 0.235)),
    "green felt": ("felt", (0.02, 0.225, 0.08)),
    "blue felt": ("felt", (0.025, 0.11, 0.33)),
    "red felt": ("felt", (0.3, 0.022, 0.035)),
    "grey felt": ("felt", (0.085, 0.09, 0.1)),
    "marble": ("stone", (0.72, 0.71, 0.69)),
    "slate": ("stone", (0.075, 0.095, 0.115)),
    "sandstone": ("stone", (0.5, 0.38, 0.26)),
    "terracotta tiles": ("tiles", (0.42, 0.15, 0.07)),
    "sage tiles": ("tiles", (0.22, 0.32, 0.24)),
}
"""Each has a pattern and a colour."""


class Look(NamedTuple):
    """Names are keys of the tables above. Cards have no trim, finish or ball."""

    table: str
    colour: str
    """Of the cups, or of the cards' backs."""
    trim: str = "Navy"
    finish: str = "gloss"
    ball: str = "Red"
    """Of a lone ball. Several take `BALL_COLOURS` in order."""
    table_angle: int = 0
    light: str = "day"
    brightness: float = 1.0
    light_tilt: int = 38
    """From straight down."""
    light_bearing: int = -40
    """From the viewer's side towards the right."""


class View(NamedTuple):
    """A camera, less its distance, which follows from what must be in the picture."""

    elevation: int
    bearing: int
    vertical_fov: int
    margin: float
    """1 is as close as the camera can be."""


STANDARD_LOOKS = {"cup": Look("oak", "White"), "card": Look("green felt", "Navy")}
