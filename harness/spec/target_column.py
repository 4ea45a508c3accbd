"""What only the whole column of targets can tell: whether its bare numbers really count from 0."""

import logging
import re
from collections.abc import Iterable

from harness.api.errors import UsageError
from harness.api.source import Doc
from harness.spec.fields import Fields
from harness.spec.options import bare_number, by_text

_COUNTS_FROM_0 = re.compile(r"\A[\d\s{}]*\Z|\.index\(|\{\{[^}]*-\s*1\b")
"""A constant, or a template that works the index out."""
_MOST_DOCUMENTS = 200
_CURE = "Say which: choices: {target: index_from_1}, or choices: {target: index} if they count from 0."

logger = logging.getLogger(__name__)


def check_target_column(fields: Fields, docs: Iterable[Doc]) -> None:
    """Reads only until it finds a 0, so that --limit stays quick. Faults of single documents are the rehearsal's."""
    spec = fields.spec
    is_settled = spec.get(("choices", "target")) or _COUNTS_FROM_0.search(str(spec.data["doc_to_target"]))
    if "doc_to_choice" not in spec.data or is_settled:
        return
    count, past_the_end = 0, None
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
            if len(options) in numbers and past_the_end is None:
                past_the_end = f"{len(options)} is not a 0-based index in document {doc_id}"
    if past_the_end:
        raise spec.error(["doc_to_target"], f"No target is 0, and {past_the_end}. Do they count from 1? {_CURE}")
    if count > 1:  # One end of the options is unused either way, so counting from 0 fits them as well as from 1.
        problem = f"None of the {count} targets is 0. Do they count from 1? They are read from 0."
        logger.warning(spec.describe(["doc_to_target"], f"{problem} {_CURE}"))


def _indices(fields: Fields, doc: Doc) -> tuple[list[int], list[str]]:
    """The targets that are bare numbers and no option's text, and the options."""
    try:
        options, targets = fields.choices_with_gaps(doc), fields.targets(doc)
    except UsageError:
        return [], []
    numbers = (bare_number(target) for target in targets if not by_text(target, options))
    return [number for number in numbers if number is not None], options
