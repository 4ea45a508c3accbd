"""The `clip` key: a window of a video, as data sets write it."""

import re
from typing import Any, NamedTuple

_TIME = re.compile(r"(?:(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):(?=[0-5]?\d(?!\d)))?(\d{1,9}(?:\.\d*)?|\.\d+) ?s?")


class Clip(NamedTuple):
    video: Any
    start: float | None
    end: float | None


def seconds(value: object) -> float | None:
    """From seconds, mm:ss or hh:mm:ss. An empty value gives None."""
    if value is None or not str(value).strip():
        return None
    if not (found := _TIME.fullmatch(f"{value:f}" if isinstance(value, float) else str(value).strip())):
        raise ValueError(f"Expected seconds, mm:ss or hh:mm:ss, not {value!r}.")
    return int(found[1] or 0) * 3600 + int(found[2] or 0) * 60 + float(found[3])
