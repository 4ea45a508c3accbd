"""The `doc_to_*` keys: reading a prompt, choices, targets and media from a document."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from string import ascii_uppercase
from typing import Any

from harness.api.errors import unknown_name
from harness.api.source import Doc
from harness.spec.catalog import listed
from harness.spec.located import Located
from harness.spec.templates import TemplateError, as_list, fill

_NAME = re.compile(r"[^\W\d]\w*")
_LETTER = re.compile(r"([A-Za-z])[.)]?|\(([A-Za-z])\)")


@dataclass(frozen=True)
class Fields:
    spec: Located

    def text(self, doc: Doc) -> str:
        description = self._fill("description", self.spec.data.get("description", ""), doc)
        text = self._read("doc_to_text", self.spec.data["doc_to_text"], doc)
        if text is None:
            raise self.spec.error(["doc_to_text"], "The column is empty. Fill it in.")
        return description + str(text)

    def choices(self, doc: Doc) -> list[str]:
        source = self.spec.data.get("doc_to_choice")
        if source is None:
            return []
        if isinstance(source, str):
            value = self._read("doc_to_choice", source, doc)
        else:
            value = [self._fill("doc_to_choice", str(item), doc) for item in as_list(source) or ()]
        choices = as_list(value)
        if not choices or None in choices or len(choices) > len(ascii_uppercase):
            raise self.spec.error(
                ["doc_to_choice"], f'Expected a list of 1 to 26 options, such as ["red", "blue"], not {value!r}.'
            )
        return [str(choice) for choice in choices]

    def targets(self, doc: Doc) -> list[str]:
        """The accepted answers to a question without choices."""
        return [str(target).strip() for target in self._raw_targets(doc)]

    def target_indices(self, doc: Doc, choices: Sequence[str]) -> list[int]:
        """Which of `choices` are accepted. A target is an index, a letter or an option's text."""
        return [self._index(str(target).strip(), choices) for target in self._raw_targets(doc, choices)]

    def media(self, key: str, doc: Doc) -> list[Any]:
        """The values that stand for the images or videos. Empty columns of a list are left out, unless all are."""
        sources = self.spec.data.get(key, [])
        values = [self._read(key, source, doc) for source in listed(sources)]
        if isinstance(sources, list):
            values = [value for value in values if value] or values[:1]
        return [item for value in values for item in (as_list(value) or [value])]

    def breakdowns(self, doc: Doc) -> dict[str, list[str]]:
        """The values under which the document counts, for each breakdown."""
        given = self.spec.data.get("breakdowns", [])
        sources = given if isinstance(given, dict) else {column: column for column in given}
        values = {str(name): self._read("breakdowns", source, doc) for name, source in sources.items()}
        return {
            name: list(dict.fromkeys("unknown" if item in (None, "") else str(item) for item in listed(value)))
            for name, value in values.items()
        }

    def cluster(self, doc: Doc) -> Any:
        """None unless the task has `cluster_by` and the document a value for it."""
        source = self.spec.data.get("cluster_by")
        value = source and self._read("cluster_by", source, doc)
        return None if value == "" else value

    def _raw_targets(self, doc: Doc, choices: Sequence[str] = ()) -> list[Any]:
        source = self.spec.data["doc_to_target"]
        value = self._read("doc_to_target", source, doc) if isinstance(source, str) else source
        # As in lm-eval, a template may write out a list; a column's text is one answer, whatever it looks like.
        is_template = isinstance(source, str) and source not in doc and value not in choices
        targets = (as_list(value) if is_template else None) or listed(value)
        if not targets or any(target is None or not str(target).strip() for target in targets):
            raise self.spec.error(["doc_to_target"], "The target is empty. Fill it in, or remove the document.")
        return targets

    def _index(self, target: str, choices: Sequence[str]) -> int:
        by_text = [index for index, choice in enumerate(choices) if choice.strip() == target] or [
            index for index, choice in enumerate(choices) if choice.strip().casefold() == target.casefold()
        ]
        readings = dict.fromkeys(by_text, "an option's text")
        if re.fullmatch(r"[0-9]{1,2}(\.0)?", target):
            readings.setdefault(int(float(target)), "an index")
        if letter := _LETTER.fullmatch(target):
            readings.setdefault(ascii_uppercase.index((letter[1] or letter[2]).upper()), "a letter")
        readings = {index: how for index, how in readings.items() if index < len(choices)}
        if len(readings) == 1:
            return next(iter(readings))
        if readings:
            meanings = " and ".join(f"({ascii_uppercase[index]}) as {how}" for index, how in readings.items())
            problem = (
                f"The target {target!r} means {meanings}. Say which with a letter in brackets, "
                """such as "({{ 'ABCDEFGH'[answer] }})" for an index."""
            )
        else:
            problem = f"The target {target!r} is not a 0-based index, a letter or the text of any of {list(choices)}."
        raise self.spec.error(["doc_to_target"], problem)

    def _read(self, key: str, source: str, doc: Doc) -> Any:
        if source in doc:
            return doc[source]
        # Taking a misspelt column for a constant would give a wrong score without a sign.
        if _looks_like_a_column(source, doc):
            hint = f"""A template reads "{{{{ column.key }}}}", and a constant "{{{{ '{source}' }}}}"."""
            raise self.spec.error([key], f"{unknown_name('column', source, doc)} {hint}")
        return self._fill(key, source, doc)

    def _fill(self, key: str, template: str, doc: Doc) -> str:
        try:
            return fill(template, doc)
        except TemplateError as error:
            raise self.spec.error([key], str(error)) from error


def _looks_like_a_column(source: str, doc: Doc) -> bool:
    """One word, a near miss, `column.key` or `{column}`, in text that has no Jinja."""
    if "{{" in source or "{%" in source:
        return False
    names = {re.split(r"[.\[]", source)[0], *re.findall(r"\{(\w+)\}", source)}
    is_near = get_close_matches(source.lower(), [column.lower() for column in doc], cutoff=0.75)
    return bool(_NAME.fullmatch(source) or is_near or names & doc.keys())
