"""Reading a prompt, options, targets and media from a document, by the task's `doc_to_*` keys."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from harness.api.source import Doc
from harness.config.conditions import TargetForm, has_conditions, may_be_open, split_target, target_forms
from harness.config.functions import Function, guarded_function
from harness.config.node import Issue, listed
from harness.config.options import (
    bare_number,
    by_text,
    oddities,
    reworded_option,
    split_question,
    target_options,
    without_letters,
)
from harness.config.task import ChoicesConfig, TaskConfig
from harness.config.templates import TemplateError, as_list, evaluate, fill
from harness.utils.errors import UsageError, unknown_name

_TIME = re.compile(r"(?:(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):(?=[0-5]?\d(?!\d)))?(\d{1,9}(?:\.\d*)?|\.\d+) ?s?")

MediaKey = Literal["doc_to_image", "doc_to_video"]
MEDIA_KEYS: tuple[MediaKey, ...] = ("doc_to_video", "doc_to_image")
"""In the order in which a prompt shows them."""

_NAME = re.compile(r"[^\W\d]\w*")
_SHOWS_CHOICES = re.compile(r"(?!.*\bset\s+choices\b).*\{[{%][^{}]*(?<![\w.'\"])choices\b", re.DOTALL)

_COUNTS_FROM_0 = re.compile(r"\A[\d\s{}]*\Z|\.index\(|\{\{[^}]*-\s*1\b")
"""A constant, or a template that works the index out."""
_MOST_DOCUMENTS = 200
_COUNTING_HINT = "Say which: choices: {target: index_from_1}, or choices: {target: index} if they count from 0."

logger = logging.getLogger(__name__)


class VideoWindow(NamedTuple):
    """The part of a video that the `clip` key selects, in seconds. None is the video's own start or end."""

    video: Any
    start: float | None
    end: float | None


class _Options(NamedTuple):
    texts: list[str]
    """Empty ones included, since a target's letter or index counts them."""
    written: Sequence[str] = ()
    """What else the data calls them: their text with its letter, or their keys in a mapping."""
    stem: str | None = None
    after_options: str = ""


@dataclass(frozen=True)
class Fields:
    """Reads what a task's keys say about one document: its prompt, options, targets and media."""

    config: TaskConfig
    _last_read: list[tuple[Doc, _Options]] = field(default_factory=list, init=False, repr=False, compare=False)

    @property
    def rotates(self) -> bool:
        """Whether each question is asked once for each rotation of its options."""
        return bool(self._choices.get("rotate"))

    def text(self, doc: Doc) -> str:
        """Give the description followed by the question."""
        return self.description(doc) + self.question(doc)

    def description(self, doc: Doc, rotation: int = 0) -> str:
        return self._column_or_text("description", self.config.description, doc, rotation)

    def prefix(self, doc: Doc) -> str:
        """Give the text of `gen_prefix`."""
        return self._column_or_text("gen_prefix", self.config.gen_prefix, doc, 0)

    def question(self, doc: Doc, rotation: int = 0) -> str:
        """Give the text of `doc_to_text`, with the options moved by `rotation`."""
        text = self._question(doc, rotation)
        if self.config.choices is not None and not rotation:
            choices = self.choices(doc)
            are_moved = self.rotates or choices != self.choices_with_gaps(doc)[: len(choices)]
            turned = self.description(doc, 1) + self._question(doc, 1) if are_moved else None
            if len(set(choices)) > 1 and turned == self.description(doc) + text:
                problem = (
                    "The options' letters change, but this template doesn't show the change. List the options with "
                    "{{ choices | lettered }}."
                )
                raise self.config.spec.error(["doc_to_text"], problem)
        return text

    def choices(self, doc: Doc) -> list[str]:
        """Give the options as they are asked, or an empty list for an open question."""
        if self.config.doc_to_choice is None:
            return []
        return [text for text in self._options(doc).texts if text or not self._choices.get("drop_empty")]

    def choices_with_gaps(self, doc: Doc) -> list[str]:
        """Give the options before the empty ones are dropped. A target's index counts these."""
        return self._options(doc).texts

    def targets(self, doc: Doc) -> list[str]:
        """Give the accepted answers to a question without options."""
        return [target.strip() for target in self.written_targets(doc)]

    def written_targets(self, doc: Doc, choices: Sequence[str] = (), may_be_empty: bool = False) -> list[str]:
        """Give the targets as they are written, split as the first metric needs them."""
        return self._targets_for(next(iter(target_forms(self.config, doc).values())), doc, choices, may_be_empty)

    def other_targets(self, doc: Doc) -> dict[str, list[str]]:
        """Give the targets for each metric that splits them differently from the first metric."""
        (_, first), *others = target_forms(self.config, doc).items()
        return {metric: self._targets_for(form, doc, (), False) for metric, form in others if form != first}

    def _targets_for(self, form: TargetForm, doc: Doc, choices: Sequence[str], may_be_empty: bool) -> list[str]:
        source = self.config.doc_to_target
        value = self._read("doc_to_target", source, doc) if isinstance(source, str) else source
        if answers := split_target(value, form):
            return answers
        # As in lm-eval, a template may write out a list; a column's text is one answer, whatever it looks like.
        is_template = isinstance(source, str) and not isinstance(source, Function) and source not in doc
        found = (as_list(value) if is_template and value not in choices else None) or listed(value)
        targets = ["" if target is None else str(target) for target in found] or [""]
        # To json_match, [] is an answer.
        is_json = isinstance(value, list | dict) and "whole" in target_forms(self.config, doc).values()
        if not (may_be_empty or is_json or all(map(str.strip, targets))):
            raise self.config.spec.error(["doc_to_target"], "The target is empty. Fill it in, or remove the document.")
        return targets

    def target_indices(self, doc: Doc, choices: Sequence[str]) -> list[int]:
        """Give the indices of the accepted `choices`. A target is an index, a letter or an option's text."""
        texts, written, *_ = self._options(doc)
        way = self._choices.get("target") or ("index" if self._has_lm_eval_index(doc) else None)
        with self._wrap_errors("doc_to_target"):
            # A column of option texts may name an empty option, where a tool took "None" for a missing value.
            names_empty = way == "text" and "" in choices and doc.get(str(self.config.doc_to_target)) == ""
            targets = self.written_targets(doc, choices, may_be_empty=names_empty)
            found = (target_options(target.strip(), texts, way, written) for target in targets)
            indices = list(dict.fromkeys(index for same in found for index in same))
        if not self._choices.get("drop_empty"):
            return indices
        if not all(texts[index] for index in indices):
            raise self.config.spec.error(
                ["doc_to_target"], f"The target {targets} is an empty option of {texts}. Correct it."
            )
        return [index - texts[:index].count("") for index in indices]

    def oddities(self, doc: Doc) -> Iterator[Issue]:
        """Find what is odd about the options, but has a sensible reading. What has none is an error of its key."""
        with suppress(UsageError):
            if not (choices := self.choices(doc)):
                return
            has_target = self.config.doc_to_target is not None
            for problem in oddities(choices, self.target_indices(doc, choices) if has_target else []):
                yield self.config.spec.issue(["doc_to_choice"], problem)
            for target in self.targets(doc) if has_target else ():
                if option := reworded_option(target, choices, self._options(doc).written):
                    problem = (
                        f"The target {target!r} matches no option exactly, so it is read as {option!r}. Check that "
                        "this is right."
                    )
                    yield self.config.spec.issue(["doc_to_target"], problem)

    def media(self, key: MediaKey, doc: Doc) -> list[Any]:
        """Give the values that name the images or videos. Empty columns of a list are left out, unless all are."""
        sources = self.config.doc_to_video if key == "doc_to_video" else self.config.doc_to_image
        if sources is None:
            return []
        values = [self._read(key, source, doc) for source in listed(sources)]
        if isinstance(sources, list):
            values = [value for value in values if value] or values[:1]
        items = [item for value in values for item in (as_list(value) or [value])]
        if key == "doc_to_video" and items and (clip := self.config.clip) is not None:
            start, end = self._time("start", clip.get("start"), doc), self._time("end", clip.get("end"), doc)
            return [VideoWindow(item, start, end) for item in items]
        return items

    def breakdowns(self, doc: Doc) -> dict[str, list[str]]:
        """Give, for each breakdown, the values under which the document counts."""
        given = self.config.breakdowns
        sources = given if isinstance(given, Mapping) else {column: column for column in given}
        values = {str(name): self._read("breakdowns", source, doc) for name, source in sources.items()}
        return {
            name: list(
                dict.fromkeys(("" if item is None else str(item).strip()) or "unknown" for item in listed(value))
            )
            for name, value in values.items()
        }

    def cluster(self, doc: Doc) -> Any:
        """Give the document's value of `cluster_by`, or None if there is none."""
        source = self.config.cluster_by
        value = source and self._read("cluster_by", source, doc)
        return (value.strip() or None) if isinstance(value, str) else value

    @property
    def _choices(self) -> ChoicesConfig:
        return self.config.choices or {}

    def _has_lm_eval_index(self, doc: Doc) -> bool:
        """With `output_type: multiple_choice`, a number is an index as in lm-eval, unless it is a column's text."""
        if self.config.output_type != "multiple_choice" or isinstance(doc.get(str(self.config.doc_to_target)), str):
            return False
        return all(target.isdecimal() for target in self.written_targets(doc))

    def _question(self, doc: Doc, rotation: int) -> str:
        source = self.config.doc_to_text
        text = self._read("doc_to_text", source, self.variables(doc, rotation, source))
        if text is None:
            raise self.config.spec.error(["doc_to_text"], "The column is empty. Fill it in.")
        return str(text)

    def _column_or_text(self, key: str, source: str, doc: Doc, rotation: int) -> str:
        if not source:
            return ""
        if source in doc:
            return str(doc[source] or "")
        return str(self._fill(key, source, self.variables(doc, rotation, source)))

    def variables(self, doc: Doc, rotation: int, template: str) -> Doc:
        """Give the variables of a template: the columns, and the options as they are asked."""
        source = self.config.doc_to_choice
        if self.config.choices is None and (source is None or "choices" in doc or "choices" not in template):
            return doc
        if isinstance(source, list) and all(str(item) in doc for item in source) and _SHOWS_CHOICES.match(template):
            hint = f"""For their values write "{{{{ {source[0]} }}}}", and so on."""
            raise self.config.spec.error(["doc_to_choice"], f"The prompt would show the names of these columns. {hint}")
        variables = {**doc, "choices": (choices := rotated(self.choices(doc), rotation))}
        if self.config.choices is None:
            return variables
        *_, stem, after_options = self._options(doc)
        if stem is not None:
            variables = {"after_options": after_options, **variables, "stem": stem}
        if isinstance(source, str) and source in doc:
            if not self._choices.get("lettered"):
                variables[source] = choices
            elif stem is not None and self.rotates:  # Or it would show the options under their old letters too.
                variables[source] = stem
        return variables

    def _options(self, doc: Doc) -> _Options:
        """The last document's are kept, since its prompt, its target and their checks all ask for them."""
        for last, options in self._last_read:
            if last is doc:
                return options
        self._last_read[:] = [(doc, options := self._read_options(doc))]
        return options

    def _read_options(self, doc: Doc) -> _Options:
        source, drops = self.config.doc_to_choice, self._choices.get("drop_empty")
        render = evaluate if drops or has_conditions(self.config) else fill
        if isinstance(source, str):
            value = self._read("doc_to_choice", source, doc, render)
        else:
            value = [self._fill("doc_to_choice", str(item), doc, render) for item in as_list(source) or ()]
        items = as_list(value)
        is_blank = all(item is None or not str(item).strip() for item in ([value] if items is None else items))
        if is_blank and may_be_open(self.config, doc):
            return _Options([])
        with self._wrap_errors("doc_to_choice"):
            if items is None and isinstance(value, str) and self._choices.get("lettered"):
                stem, options, after_options = split_question(value)
                return _Options(list(options), stem=stem, after_options=after_options)
            texts = ["" if drops and (item is None or not str(item).strip()) else str(item) for item in items or ()]
            if not items or len(texts) > len(ascii_uppercase) or (not any(texts) if drops else None in items):
                hint = " To leave out empty ones, add choices: {drop_empty: true}." if items and not drops else ""
                raise ValueError(f'Expected a list of 1 to 26 options, such as ["red", "blue"], not {value!r}.{hint}')
            if self._choices.get("lettered"):
                return _Options(without_letters(texts), texts)
            keys = as_list({key: str(key) for key in value}) if isinstance(value, Mapping) else None
            return _Options(texts, keys if keys and all(map(str.isalpha, keys)) else ())

    def _time(self, key: str, source: str | float | None, doc: Doc) -> float | None:
        with self._wrap_errors("clip", key):
            return seconds(self._read("clip", source, doc, evaluate) if isinstance(source, str) else source)

    def _read(self, key: str, source: str, doc: Doc, render: Callable[[str, Doc], Any] = fill) -> Any:
        if isinstance(source, Function):
            return guarded_function(self.config.spec, (key,))(dict(doc))
        if source in doc:
            return doc[source]
        # Taking a misspelt column for a constant would give a wrong score without a sign.
        if _looks_like_a_column(source, doc):
            hint = f"""A template reads "{{{{ column.key }}}}", and a constant "{{{{ '{source}' }}}}"."""
            raise self.config.spec.error([key], f"{unknown_name('column', source, doc)} {hint}")
        return self._fill(key, source, doc, render)

    def _fill(self, key: str, template: str, doc: Doc, render: Callable[[str, Doc], Any] = fill) -> Any:
        with self._wrap_errors(key):
            return render(template, doc)

    @contextmanager
    def _wrap_errors(self, *path: str) -> Iterator[None]:
        try:
            yield
        except (TemplateError, ValueError) as error:
            raise self.config.spec.error(path, str(error)) from error


def rotated(choices: Sequence[str], by: int) -> list[str]:
    """Move the first `by` options to the end."""
    return [*choices[by:], *choices[:by]]


def check_target_column(fields: Fields, docs: Iterable[Doc]) -> None:
    """Check that targets given as bare numbers count from 0. Only the whole column can show that.

    It stops at the first 0, so that --limit stays quick. Errors in single documents are left to the dry run.
    """
    config, spec = fields.config, fields.config.spec
    is_settled = (config.choices or {}).get("target") or _COUNTS_FROM_0.search(str(config.doc_to_target))
    if config.doc_to_choice is None or is_settled:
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
        raise spec.error(
            ["doc_to_target"], f"No target is 0, and {past_the_end}. Do they count from 1? {_COUNTING_HINT}"
        )
    if count > 1:  # One end of the options is unused either way, so counting from 0 fits them as well as from 1.
        problem = f"None of the {count} targets is 0. Do they count from 1? They are read as 0-based indices."
        logger.warning(spec.describe(["doc_to_target"], f"{problem} {_COUNTING_HINT}"))


def seconds(value: object) -> float | None:
    """Read a time written as seconds, mm:ss or hh:mm:ss. An empty value gives None."""
    if value is None or not str(value).strip():
        return None
    if not (found := _TIME.fullmatch(f"{value:f}" if isinstance(value, float) else str(value).strip())):
        raise ValueError(f"Expected seconds, mm:ss or hh:mm:ss, not {value!r}.")
    return int(found[1] or 0) * 3600 + int(found[2] or 0) * 60 + float(found[3])


def _looks_like_a_column(source: str, doc: Doc) -> bool:
    """Tell whether a text without Jinja is one word, nearly a column's name, `column.key` or `{column}`."""
    if "{{" in source or "{%" in source:
        return False
    names = {re.split(r"[.\[]", source)[0], *re.findall(r"\{(\w+)\}", source)}
    is_near = get_close_matches(source.lower(), [column.lower() for column in doc], cutoff=0.75)
    return bool(_NAME.fullmatch(source) or is_near or names & doc.keys())


def _indices(fields: Fields, doc: Doc) -> tuple[list[int], list[str]]:
    """Give the targets that are bare numbers and no option's text, and the options."""
    try:
        options, targets = fields.choices_with_gaps(doc), fields.targets(doc)
    except UsageError:
        return [], []
    numbers = (bare_number(target) for target in targets if options and not by_text(target, options))
    return [number for number in numbers if number is not None], options
