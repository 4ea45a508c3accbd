"""The code of python_function.yaml."""

import re
from typing import Any


def word_overlap(doc: dict[str, Any], results: list[str]) -> dict[str, float]:
    """The words that the reply and the target share, out of those in either."""
    wanted = {doc["shapes"]["colour"], doc["shapes"]["kind"]}
    given = {word.removesuffix("s") for word in re.findall(r"\w+", results[0].lower())}
    return {"overlap": len(wanted & given) / len(wanted | given)}
