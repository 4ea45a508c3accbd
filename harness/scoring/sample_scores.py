"""The small part of each sample that scores are computed from. A run keeps only this in memory."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypedDict

from harness.api.environment import Scale
from harness.api.records import JsonObject, SampleRecord, metric_values
from harness.utils.hashing import derive_seed


class ChoiceDetails(TypedDict):
    """The options of a question in one order, with the indices of the correct ones and of the one that was chosen."""

    choices: Sequence[str]
    accepted: Sequence[int]
    chosen: int | None


class Traits(NamedTuple):
    """What a sample often has in common with many others, which then share one object."""

    filter: str
    error: str | None
    target: str
    chance: float | None
    naive: float | None
    video: str | None
    """See `shared_video`."""
    scales: Mapping[str, Scale] | None
    breakdowns: Mapping[str, Sequence[str]]
    analyses: Mapping[str, JsonObject]
    verdicts: Sequence[str | None]
    """Of the requests to the model under test."""
    questions: Sequence[ChoiceDetails]
    """One for each order in which its options were asked. Empty if it has no options."""


class SampleScore(NamedTuple):
    """One row of `SampleScores`."""

    doc_id: int
    cluster: int
    """A digest of the cluster's name. Without `cluster_by`, each document is its own cluster."""
    row_hash: int
    """The digest of its document. Only the samples of a task's first filter need one."""
    metrics: Mapping[str, Any]
    traits: Traits


class SampleScores:
    """The scores of a task's samples, as columns. Samples that are alike take about 40 bytes each."""

    def __init__(self) -> None:
        self.clusters = array("q")
        self.metrics: list[Mapping[str, Any]] = []
        self.traits: list[Traits] = []
        self._doc_ids, self._row_hashes = array("q"), array("Q")

    def __len__(self) -> int:
        return len(self.traits)

    def __iter__(self) -> Iterator[SampleScore]:
        return map(SampleScore, self._doc_ids, self.clusters, self._row_hashes, self.metrics, self.traits)

    def add(self, sample: SampleRecord, row_hash: str = "0", video: str | None = None) -> None:
        """Take what scoring needs from `sample`."""
        details, metrics = sample["details"], metric_values(sample)
        asked = details.get("rotations", [details]) if "choices" in details else []
        traits = Traits(
            filter=sample["filter"],
            error=sample["error"],
            target=sample["target"],
            chance=sample["chance"],
            naive=sample.get("naive"),
            video=video,
            scales=sample.get("scales"),
            breakdowns=sample.get("breakdowns", {}),
            analyses=sample.get("analyses", {}),
            verdicts=[request["verdict"] for request in sample["requests"] if "model" not in request],
            questions=[{key: order[key] for key in ChoiceDetails.__annotations__ if key in order} for order in asked],  # type: ignore[misc]
        )
        if all(type(value) is float for value in metrics.values()):  # A task's own aggregation may change any other.
            metrics = _parsed(json.dumps(metrics))
        cluster = derive_seed(str(sample.get("cluster") or sample["doc_id"]))
        self._append(SampleScore(sample["doc_id"], cluster, int(row_hash, 16), metrics, _traits(json.dumps(traits))))

    def where(self, is_kept: Callable[[SampleScore], bool]) -> "SampleScores":
        """The samples that pass a test. No copy is made if all do."""
        if all(map(is_kept, self)):
            return self
        kept = SampleScores()
        for sample in filter(is_kept, self):
            kept._append(sample)
        return kept

    def by_breakdown(self) -> Mapping[str, Mapping[str, "SampleScores"]]:
        """The samples that have each value of each breakdown."""
        parts: dict[str, dict[str, SampleScores]] = defaultdict(lambda: defaultdict(SampleScores))
        for sample in self:
            for name, values in (breakdowns := sample.traits.breakdowns).items():
                for value in values:
                    # A macro average of this part must not count the sample under its other values too.
                    own = sample.traits._replace(breakdowns={**breakdowns, name: [value]}) if values[1:] else None
                    parts[name][value]._append(sample._replace(traits=own) if own else sample)
        return parts

    def _append(self, sample: SampleScore) -> None:
        self._doc_ids.append(sample.doc_id)
        self.clusters.append(sample.cluster)
        self._row_hashes.append(sample.row_hash)
        self.metrics.append(sample.metrics)
        self.traits.append(sample.traits)


_parsed = lru_cache(maxsize=1024)(json.loads)
"""Gives one object for the many samples that have the same JSON."""


@lru_cache(maxsize=1024)
def _traits(text: str) -> Traits:
    """Samples whose traits differ still share the parts that don't."""
    return Traits(*(_parsed(json.dumps(part)) for part in json.loads(text)))
