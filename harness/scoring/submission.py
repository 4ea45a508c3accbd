"""`submission`: the entry that each answer makes in the file that a benchmark's server scores."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from string import ascii_uppercase

from harness.api.records import SampleRecord, SubmissionEntry
from harness.api.source import Doc
from harness.config.fields import Fields
from harness.config.judge import JUDGE, NO_ANSWER
from harness.config.node import ConfigNode, Issue, KeyPath, issues_of, texts_in
from harness.config.task import TaskConfig
from harness.config.templates import TemplateError, evaluate
from harness.scoring.filters import INVALID, Pipeline
from harness.scoring.metrics import Metric, Scorer
from harness.utils.errors import UsageError, unknown_name

NO_SCORE = "submission"
"""The one metric of a task without targets. No document has a value for it."""

REPEATED_ID = "Two documents have the same id, so one answer would be lost. Use a column that tells them apart."

_KEYS = ("id", "group_by")
_NEED_TARGETS = ("metric_list", "process_results", "judge")


def scorer_without_targets(config: TaskConfig) -> Scorer:
    """Build the scorer of a task that only writes a submission file."""
    metrics = [Metric(NO_SCORE, higher_is_better=True, is_optional=True)]
    return Scorer(config.spec, metrics, entries=[], functions=[], process_results=lambda doc, answer: {})


def check_submission(spec: ConfigNode, lacks_targets: bool) -> None:
    """Raise `UsageError` if a task's `submission` doesn't suit its other keys."""
    settings = spec.data["submission"]
    if all(key in settings for key in _KEYS):
        raise spec.error(["submission", "group_by"], "Give id for one entry under each key, or group_by for a list.")
    if not any("{" in text and "prediction" in text for _, text in texts_in(settings["value"])):
        raise spec.error(
            ["submission", "value"],
            'This value leaves out the model\'s answer. Use a template such as "{{ prediction }}".',
        )
    if (spec.data.get("choices") or {}).get("rotate"):
        raise spec.error(["choices", "rotate"], "A submission has one answer to each question. Remove this.")
    for key in _NEED_TARGETS if lacks_targets else ():
        if key in spec.data and not spec.get((key, "reads")):  # A judge that reads needs no target.
            raise spec.error([key], f"Without doc_to_target nothing is scored. Add it, or write `{key}: null`.")


@dataclass(frozen=True)
class SubmissionTemplate:
    """Fills the templates of a task's `submission`."""

    config: TaskConfig
    pipeline: Pipeline
    """The task's first, whose answers are submitted."""

    def entry(self, sample: SampleRecord) -> SubmissionEntry:
        """Make the entry of an episode that didn't fail. A filter's fallback is a guess, so it counts as no answer."""
        reads = self.config.judge.get("reads") if self.config.judge else None
        verdicts = [request["verdict"] for request in sample["requests"] if "model" not in request and reads != "all"]
        is_judged = bool(reads) and any(verdict != NO_ANSWER for verdict in sample["details"].get(JUDGE, ()))
        answer = "".join(map(str, sample["filtered_resps"])) if "ok" in verdicts or is_judged else ""
        return self._entry(sample["doc"], answer)

    def issues(self, docs: Iterable[tuple[int, Doc]]) -> Iterator[tuple[int, Issue]]:
        """Try each document's entry with a stand-in answer and with none, and look for ids that are used twice."""
        seen: set[str] = set()
        for doc_id, doc in docs:
            try:
                self._entry(doc, next(iter(self._labels(doc)), "1"))
                key = self._entry(doc, "").get("key")
            except UsageError as error:
                yield from ((doc_id, issue) for issue in issues_of(error))
                continue
            if key is not None and "id" in (self.config.submission or {}):
                if key in seen:
                    yield doc_id, self.config.spec.issue(["submission", "id"], REPEATED_ID)
                seen.add(key)

    def _entry(self, doc: Doc, answer: str) -> SubmissionEntry:
        settings: Mapping[str, object] = self.config.submission or {}
        variables = self._variables(doc, answer) if answer.strip() and answer != INVALID else None
        entry = SubmissionEntry(is_answered=variables is not None)
        for name in (name for name in _KEYS if name in settings):
            entry["key"] = self._key(name, str(settings[name]), doc)
        if variables is not None:
            entry["value"] = self._filled(("value",), settings["value"], {**doc, **variables})
        elif "unparsed" in settings:
            entry["value"] = self._filled(("unparsed",), settings["unparsed"], doc)
        return entry

    def _variables(self, doc: Doc, answer: str) -> Mapping[str, object] | None:
        """None if the question has options and the answer is none of them."""
        fields = Fields(self.config)
        if not (labels := self._labels(doc)):
            return {"prediction": answer, "prediction_index": None, "prediction_text": answer}
        # The server knows the options as the data has them, with the empty ones that weren't asked.
        written = fields.choices_with_gaps(doc)
        indices = [index for index, text in enumerate(written) if text or len(labels) == len(written)]
        for label, index in zip(labels, indices, strict=True):
            if label.strip().casefold() == answer.strip().casefold():
                letter = ascii_uppercase[index]
                return {"prediction": letter, "prediction_index": index, "prediction_text": written[index]}
        return None

    def _labels(self, doc: Doc) -> list[str]:
        """Give each option as the pipeline answers with it: by its letter, or by its text."""
        choices, pipeline = Fields(self.config).choices(doc), self.pipeline.for_row(doc)
        return list(ascii_uppercase[: len(choices)] if pipeline.gives_letters else map(pipeline.respell, choices))

    def _key(self, name: str, source: str, doc: Doc) -> str:
        if source not in doc and "{" not in source:
            raise self.config.spec.error(["submission", name], unknown_name("column", source, doc))
        key = doc[source] if source in doc else self._filled((name,), source, doc)
        if not isinstance(key, str | int) or key == "":
            raise self.config.spec.error(["submission", name], "Expected a text or a whole number in every document.")
        return str(key)

    def _filled(self, path: KeyPath, value: object, variables: Doc) -> object:
        if isinstance(value, Mapping):
            return {str(key): self._filled((*path, key), item, variables) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled((*path, index), item, variables) for index, item in enumerate(value)]
        try:
            filled = evaluate(value, variables) if isinstance(value, str) else value
            json.dumps(filled, allow_nan=False)
        except (TemplateError, TypeError, ValueError) as error:
            raise self.config.spec.error(["submission", *path], str(error)) from error
        return filled
