"""`generation_kwargs`: the one form in which models get them, and the several names of the token cap."""

import logging
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from harness.config.node import ConfigNode, KeyPath, key_path, listed
from harness.config.task import GenerationKwargs, TaskConfig
from harness.utils.errors import unknown_name

TOKEN_CAP_NAMES = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
"""In lm-eval's order of priority."""

logger = logging.getLogger(__name__)


def generation_settings(config: TaskConfig) -> Mapping[str, Any]:
    """Check a task's `generation_kwargs`, and put them in the form that models get.

    The default is greedy decoding, with no stop strings and no token cap.
    """
    spec, given = config.spec, config.generation_kwargs
    common = GenerationKwargs.__annotations__
    # Other keys pass through to the model, so only a very near miss counts as a misspelling.
    for key in given.keys() - common.keys():
        if get_close_matches(key, common, cutoff=0.88):
            raise spec.error(["generation_kwargs", key], unknown_name("key", key, common))

    settings: dict[str, object] = {key: value for key, value in given.items() if key not in TOKEN_CAP_NAMES}
    settings["max_gen_toks"] = next((given.get(name) for name in TOKEN_CAP_NAMES if name in given), None)
    settings["until"] = listed(given.get("until", []))
    if (stop_after := given.get("stop_after")) is None:
        settings.pop("stop_after", None)
    else:
        _check_stop_after(spec, stop_after)
    if not given.get("thinking_tags"):
        settings.pop("thinking_tags", None)
    for index, (opening, closing) in enumerate(given.get("thinking_tags") or ()):
        if closing in opening:
            problem = "The opening tag contains the closing tag, so thinking would end at once. Give two distinct tags."
            raise spec.error(["generation_kwargs", "thinking_tags", index], problem)
    temperature = given.get("temperature")
    settings["do_sample"] = given.get("do_sample", bool(temperature)) and temperature != 0
    if temperature and not settings["do_sample"]:
        logger.warning(spec.describe(["generation_kwargs", "temperature"], "Ignored, since do_sample is false."))
    return settings


def canonical_key(key: str) -> str:
    """Give every name of the token cap as `max_gen_toks`, so that a new cap replaces the old one."""
    return TOKEN_CAP_NAMES[0] if key in TOKEN_CAP_NAMES else key


def setting_path(dotted: str) -> KeyPath:
    """Give the path in a task of a dotted key such as `generation_kwargs.max_new_tokens`."""
    path = key_path(dotted)
    return (path[0], canonical_key(str(path[1]))) if len(path) == 2 and path[0] == "generation_kwargs" else path


def _check_stop_after(spec: ConfigNode, pattern: str) -> None:
    path = ["generation_kwargs", "stop_after"]
    try:
        matches_nothing = re.search(pattern, "")
    except (re.error, OverflowError, RecursionError) as error:
        raise spec.error(
            path, f"Not a regular expression: {error}. Put a backslash before a literal special character."
        ) from error
    if matches_nothing:
        raise spec.error(path, "This matches empty text, so a reply could end before it began. Make it need some text.")
