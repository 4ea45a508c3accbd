"""Checking that providers served the models that they were asked for.

The check reads saved replies, so it also covers those that a resumed run takes from the journal.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from harness.api.records import SampleRecord
from harness.results.tables import printable

logger = logging.getLogger(__name__)

_PREFIX = re.compile(r"^(.*/)?([a-z]+\.(?=[a-z]))*")  # models/, openai/, us.anthropic.
_TAG = re.compile(r"(-v\d+)?[:@].*")  # :free, @main, -v1:0
_SNAPSHOT = re.compile(r"-((20\d\d-)?[01]\d-[0-3]\d|\d{8}|\d{6}|\d{4}|00\d)$")
_ARK_ENDPOINT = re.compile(r"ep-(m-)?\d{14}-\w+")  # It names a deployment, and no model.


class Served(NamedTuple):
    """The model that a provider said had written a reply."""

    model: str
    seat: str | None
    """Which of a game's other models was asked. None for the model under test."""


def served_models(sample: SampleRecord) -> Iterator[Served]:
    """The served model of each reply in the sample that names one."""
    for request in sample["requests"]:
        model = request["reply"] and (request["reply"].get("details") or {}).get("model")
        if model and isinstance(model, str):
            yield Served(model, request.get("model"))


def is_same_model(asked: str, served: str) -> bool:
    """Whether two ids name the same model.

    Case, punctuation and a prefix don't count. Nor does a date or a tag that only one of the two has.
    """
    (name, *versions), (served_name, *served_versions) = _split(asked), _split(served)
    if "latest" in (words := name.split("-")):  # It stands for whichever release of its family is the newest.
        return set(words) - {"latest"} <= set(served_name.split("-"))
    agree = all(one == other or not (one and other) for one, other in zip(versions, served_versions, strict=True))
    return (name == served_name and agree) or bool(_ARK_ENDPOINT.fullmatch(asked))


class AskedModels:
    """The ids that a run asked its providers for, from the identities of its models."""

    def __init__(
        self, identity: Mapping[str, object], other_models: Mapping[str, Mapping[str, Mapping[str, object]]]
    ) -> None:
        """`other_models` has identities by task and seat, as in the results file."""
        self._identity = identity
        self._other_models = other_models
        self._warned: set[tuple[str, str]] = set()

    def marks(self, task: str, served: Iterable[Served]) -> list[str]:
        """A mark for the task's summary for each model that was served in place of another."""
        return sorted({f"{printable(model)} served for {asked}" for asked, model in self.mismatches(task, served)})

    def warn(self, task: str, sample: SampleRecord) -> None:
        """Log a warning the first time that a model is served in place of another."""
        for asked, model in self.mismatches(task, served_models(sample)):
            if (asked, model) not in self._warned:
                self._warned.add((asked, model))
                logger.warning(
                    "The provider served %s when asked for %s. The results record this.", printable(model), asked
                )

    def mismatches(self, task: str, served: Iterable[Served]) -> Iterator[tuple[str, str]]:
        """The id that was asked for and the one that was served, wherever they name different models."""
        for model, seat in set(served):
            identity = self._other_models.get(task, {}).get(seat, {}) if seat else self._identity
            asked = identity.get("model")
            if "api" in identity and isinstance(asked, str) and not is_same_model(asked, model):
                yield asked, model


def _split(model_id: str) -> tuple[str, str, str]:
    """The name, the snapshot's month and day, and the tag."""
    tagged = _PREFIX.sub("", model_id.strip().lower())
    untagged = _TAG.sub("", tagged)
    dated = re.sub(r"[._ ]", "-", untagged)
    name = _SNAPSHOT.sub("", dated)
    return name, dated[len(name) :].replace("-", "")[-4:], tagged[len(untagged) :].removesuffix(":latest")
