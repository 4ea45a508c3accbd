"""What the card games share."""

from functools import cache

from PIL import Image

from harness.renderers.games.sheet import INK, Sheet


def blank_card(width: int, height: int, fill: str, edge: str = INK) -> Sheet:
    sheet = Sheet(width, height)
    sheet.box((0, 0, width - 0.5, height - 0.5), fill, edge, 2, width / 10)
    return sheet


@cache
def card_back(width: int, height: int) -> Image.Image:
    sheet, inset = blank_card(width, height, "#6b7385"), width / 14
    sheet.box((inset, inset, width - inset - 0.5, height - inset - 0.5), None, "#aab1bf", 1.5, width / 16)
    sheet.text((width / 2, height / 2), "?", height / 2, "white", bold=True)
    return sheet.finish()
