"""What only the whole column of targets can tell: whether its bare numbers really count from 0."""

import logging
from collections.abc import Iterable

from harness.api.errors import UsageError
from harness.api.source import Doc
from harness.spec.fields import Fields
from harness.spec.options import bare_number, by_text

_TOO_UNLIKELY = 0.001
_MOST_DOCUMENTS = 200
_CURE = "Say which: choices: {target: index_from_1}, or choices: {target: index} if they count from 0."

logger = logging.getLogger(__name__)


def check_target_column(fields: Fields, docs: Iterable[Doc]) -> None:
    """Reads only until it finds a 0, so that --limit stays quick. Faults of single documents are the rehearsal's."""
    spec = fields.spec
    is_constant = not isinstance(spec.data["doc_to_target"], str)
    if "doc_to_choice" not in spec.data or spec.get(("choices", "target")) or is_constant:
        return
    chance_of_no_zero, count, past_the_end = 1.0, 0, None
    for doc_id, doc in enumerate(docs):
        if doc_id == _MOST_DOCUMENTS and not count:
            return
        numbers, options = _indices(fields, doc)
        if numbers and not count and [option.casefold() for option in options] == ["yes", "no"]:
            problem = "0 is read as yes, the first option. If 1 means yes, swap the options."
            logger.warning(spec.describe(["doc_to_target"], f"{problem} If not, add choices: {{target: index}}."))
        if 0 in numbers:
            return
        if numbers:
            count += 1
            chance_of_no_zero *= 1 - 1 / len(options)
            if len(options) in numbers and past_the_end is None:
                past_the_end = f"{len(options)} is not a 0-based index in document {doc_id}"
    if past_the_end:
        raise spec.error(["doc_to_target"], f"No target is 0, and {past_the_end}. Do they count from 1? {_CURE}")
    if chance_of_no_zero < _TOO_UNLIKELY:
        raise spec.error(["doc_to_target"], f"None of the {count} targets is 0. Do they count from 1? {_CURE}")


def _indices(fields: Fields, doc: Doc) -> tuple[list[int], list[str]]:
    """The targets that are bare numbers and no option's text, and the options."""
    try:
        options, targets = fields.choices_with_gaps(doc), fields.targets(doc)
    except UsageError:
        return [], []
    numbers = (bare_number(target) for target in targets if not by_text(target, options))
    return [number for number in numbers if number is not None], options
