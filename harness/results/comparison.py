"""Comparing two runs, A and B, document by document."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.api.records import Results
from harness.results.saved import SavedRun, ScoredDocument, is_scripted
from harness.results.submission import has_no_targets
from harness.results.tables import describe_delivery
from harness.scoring.estimates import Estimate, combine, shared_clusters
from harness.scoring.macro import difference_of, mean_of
from harness.utils.errors import UsageError, some_names

_LONGEST_SETTINGS = 200
_HASHED_PARTS = ("prompts", "targets", "media")
"""What each of `ScoredDocument.hashes` covers."""
_UNSEEN_BY_BASELINES = ("prompts", "media", "prompt variants", "frame sampling settings", "generation settings")
"""A baseline's score doesn't depend on these, and it plays games without their pictures."""
_MODEL_SETTINGS = ("extra_body", "fixed_temperature", "processor_kwargs")

Documents = Mapping[int, ScoredDocument]
Pairs = Sequence[tuple[ScoredDocument, ScoredDocument]]


@dataclass(frozen=True)
class Difference:
    """The score of B minus that of A on a task or a group, over the documents that both scored."""

    name: str
    metric: str
    a: Estimate
    b: Estimate
    change: Estimate
    pairs: int
    higher: int
    """The number of documents on which B scored higher."""
    lower: int
    tasks: tuple[str, ...] = ()
    """The task's name in A and in B. Empty for a group."""
    changed: tuple[tuple[int, int], ...] = ()
    """The documents whose scores differ, each as its id in A and in B."""


class Comparison:
    """The differences between two runs, by task and group, with warnings where their settings differ."""

    def __init__(self, a: SavedRun, b: SavedRun) -> None:
        self._runs = (a, b)
        self._documents: dict[str, list[tuple[str, str, str | None]]] = {}
        """By task, the cluster, the row's digest and the `shared_video` of each pair."""
        self.warnings: list[str] = []
        by_task = {name: self._compare_task(name, other) for name, other in self._task_pairs()}
        tasks = {name: difference for name, difference in by_task.items() if difference}
        if not tasks:
            raise UsageError("\n".join(["The runs have no scored documents in common.", *self.warnings]))
        self.differences = [*tasks.values(), *self._compare_groups(tasks)]

    def _task_pairs(self) -> list[tuple[str, str]]:
        """The tasks to compare. If each run has only one, their names may differ, as those of variants do."""
        a, b = (run.tasks for run in self._runs)
        if len(a) == len(b) == 1:
            return [(a[0], b[0])]
        self.warnings += [f"{name}: Only one run has it." for name in sorted(set(a) ^ set(b))]
        return [(name, name) for name in a if name in b]

    def _compare_task(self, *names: str) -> Difference | None:
        label = " > ".join(dict.fromkeys(names))
        sides = list(zip(self._runs, names, strict=True))
        metric, metric_b = (run.first_measure(name)[0] for run, name in sides)
        if metric != metric_b:
            self.warnings.append(f"{label}: Not compared, since the scores are {metric} and {metric_b}.")
            return None
        if any(has_no_targets(run.results, name) for run, name in sides):
            self.warnings.append(f"{label}: Not compared, since it has no targets.")
            return None
        a, b = (run.scored_documents(name) for run, name in sides)
        if not all(run.is_mean(name) for run, name in sides):
            self.warnings.append(f"{label}: Not compared, since {metric} is not a mean over the documents.")
            return None
        pairs = _pairs(a, b)
        if any(old.strata != new.strata for old, new in pairs):
            hint = "Give both the same macro_average and breakdowns with `harness score --set`."
            self.warnings.append(f"{label}: Not compared, since the runs average {metric} in different ways. {hint}")
            return None
        ignored = _UNSEEN_BY_BASELINES if any(is_scripted(run.results) for run in self._runs) else ()
        warnings = (*_settings_warnings(sides, ignored), *_document_warnings(a, b, pairs, ignored))
        self.warnings += [f"{label}: {text}" for text in warnings]
        if not pairs:
            return None
        before, after = [old.score for old, _ in pairs], [new.score for _, new in pairs]
        clusters = [old.cluster or new.cluster or str(new.doc_id) for old, new in pairs]
        self._documents[names[0]] = [
            (cluster, old.row_hash, old.video or new.video) for cluster, (old, new) in zip(clusters, pairs, strict=True)
        ]
        strata = [old.strata for old, _ in pairs]
        scale = next((document.scale for document in a.values() if document.scale != "fraction"), pairs[0][0].scale)
        return Difference(
            label,
            metric,
            mean_of(before, strata, clusters, scale),
            mean_of(after, strata, clusters, scale),
            difference_of(before, after, strata, clusters, scale),
            pairs=len(pairs),
            higher=sum(new > old for old, new in zip(before, after, strict=True)),
            lower=sum(new < old for old, new in zip(before, after, strict=True)),
            tasks=names,
            changed=tuple((old.doc_id, new.doc_id) for old, new in pairs if old.score != new.score),
        )

    def _compare_groups(self, tasks: Mapping[str, Difference]) -> Iterator[Difference]:
        a, b = (run.results for run in self._runs)
        for name in (name for name in a["groups"] if name in b["groups"]):
            aggregate, members = a["configs"][name]["aggregate_metric_list"][0], self._runs[0].tasks_below(name)
            parts = [tasks[task] for task in members if task in tasks and tasks[task].metric == aggregate["metric"]]
            if len(parts) == len(members) and set(members) == set(self._runs[1].tasks_below(name)):
                weights = [part.pairs if aggregate.get("weight_by_size", True) else 1 for part in parts]
                shared = shared_clusters([self._documents[task] for task in members])
                yield Difference(
                    name,
                    aggregate["metric"],
                    combine([part.a for part in parts], weights, shared),
                    combine([part.b for part in parts], weights, shared),
                    combine([part.change for part in parts], weights, shared),
                    pairs=sum(part.pairs for part in parts),
                    higher=sum(part.higher for part in parts),
                    lower=sum(part.lower for part in parts),
                )


def _pairs(a: Documents, b: Documents) -> Pairs:
    """Pair equal documents, even if they have moved. If none has moved, an edited one is paired by its id."""
    same_row = a.keys() & b.keys()
    partners = {doc_id: doc_id for doc_id in same_row if a[doc_id].row_hash == b[doc_id].row_hash}
    free: dict[str, list[int]] = {}
    for doc_id in sorted(b.keys() - partners, reverse=True):
        free.setdefault(b[doc_id].row_hash, []).append(doc_id)
    moved = {doc_id: ids.pop() for doc_id in sorted(a.keys() - partners) if (ids := free.get(a[doc_id].row_hash))}
    partners |= moved or {doc_id: doc_id for doc_id in same_row}
    return [(a[doc_id], b[partners[doc_id]]) for doc_id in sorted(partners)]


def _settings_warnings(sides: Sequence[tuple[SavedRun, str]], ignored: Collection[str]) -> Iterator[str]:
    a, b = (_compared_settings(run.results, task) for run, task in sides)
    for what in (what for what in a if what not in ignored):
        if a[what] != b[what] and [] not in (a[what], b[what]):  # Empty where it doesn't apply to that model.
            yield f"The {what} differ: {_shortened(a[what], b[what])} in A, {_shortened(b[what], a[what])} in B."


def _compared_settings(results: Results, task: str) -> dict[str, object]:
    """The settings that may explain a difference, by their names in the warnings."""
    config = results["configs"][task]
    environment = config.get("environment", {})
    return {
        "task versions": results["versions"][task],
        "prompt variants": results["prompts"][task],
        "frame sampling settings": config.get("video"),
        "ways of sending video": " and ".join(map(describe_delivery, results["video_delivery"][task])) or [],
        "generation settings": config.get("generation_kwargs"),
        "repeats": config.get("repeats", 1),
        "environment settings": {key: environment[key] for key in environment if key not in ("templates", "pictures")},
        **{f"models' {key}": results["model_identity"].get(key, []) for key in _MODEL_SETTINGS},
        "filters": config.get("filter_list"),
        "metric settings": config.get("metric_list"),
    }


def _shortened(own: object, other: object) -> str:
    """A setting to show. Of a long mapping, only the keys in which it differs from the other are kept."""
    if isinstance(own, dict) and isinstance(other, dict) and len(str(own) + str(other)) > _LONGEST_SETTINGS:
        own = {key: value for key, value in own.items() if key not in other or other[key] != value}
    return "none" if own in (None, {}) else _as_written(own)


def _as_written(value: object) -> str:
    """A setting as a task file would have it, such as {fps: 2, until: ["\\n"]}."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_as_written(item)}" for key, item in value.items() if item is not None) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_written, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"[^\W\d][\w .-]*", value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _document_warnings(a: Documents, b: Documents, pairs: Pairs, ignored: Collection[str]) -> Iterator[str]:
    in_a, in_b = ({value for document in side.values() for value in document.temperatures} for side in (a, b))
    if in_a and in_b and in_a != in_b:
        words = (sorted("the default" if value is None else f"{value:g}" for value in side) for side in (in_a, in_b))
        yield "The temperatures that were used differ: {} in A, {} in B.".format(*map(" and ".join, words))
    if unpaired := len(a) + len(b) - 2 * len(pairs):
        yield f"{unpaired} documents are scored in only one run, and are left out."
    known = {stratum for side in (a, b) for document in side.values() for stratum in document.strata}
    if missing := known - {stratum for old, _ in pairs for stratum in old.strata}:
        yield (
            "The macro average leaves out the values that have no document in both runs: "
            f"{some_names(sorted(map(str, missing)), 6)}."
        )
    if count := sum(old.row_hash != new.row_hash for old, new in pairs):
        yield f"The contents of {count} documents differ."
    for index, what in enumerate(_HASHED_PARTS):
        if what not in ignored and (count := sum(old.hashes[index] != new.hashes[index] for old, new in pairs)):
            yield f"The {what} of {count} documents differ."
