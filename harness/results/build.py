"""Building the `Scores` of a results file from the tasks and their samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

from harness.api.records import (
    FORMAT_VERSION,
    Contrast,
    DeliverySummary,
    EstimateRecord,
    JsonObject,
    JudgeSummary,
    ReplyRecord,
    SampleRecord,
    SavedConfig,
    Scores,
    SubmissionEntry,
    SubmissionRecord,
    UsageRecord,
)
from harness.config.functions import class_digests
from harness.config.judge import JUDGE
from harness.config.selection import Group
from harness.media.sampling import Sampling
from harness.results import submission
from harness.results.comparability import DocumentHasher, row_hash
from harness.results.judges import went_to_judge
from harness.results.macro_averages import macro_marks, macro_records
from harness.results.output import without_secrets
from harness.results.samples import SampleStreams, is_reused, lacks_subtitles
from harness.results.served_models import AskedModels, Served, served_models
from harness.scoring.groups import contrasts, summarise_group
from harness.scoring.sample_scores import SampleScores
from harness.scoring.submission import REPEATED_ID
from harness.scoring.summary import (
    Summary,
    answer_spread,
    breakdowns,
    scored_samples,
    shared_video,
    summarise_task,
)
from harness.task.task import Task, measures_of
from harness.utils.hashing import digest, list_digest

T = TypeVar("T")

# Older results lack these keys, so their default values are left out, or equal tasks would be ranked apart.
_OMITTED_SAMPLING = (
    ("control", None),
    ("pick", "nearest"),
    ("decoder", "pyav"),
    ("max_pixels", None),
    ("total_pixels", None),
    ("folder_fps", None),
)


def build_results(
    tasks: Sequence[Task],
    groups: Mapping[str, Group],
    samples: SampleStreams,
    limit: float | None,
    asked: AskedModels | None = None,
) -> Scores:
    """Score each task and group. `asked` is for marking the tasks where a provider served another model."""
    by_name = {task.name: task for task in tasks}
    configs = {task.name: _saved_config(task) for task in tasks}
    totals = {task.name: SampleTotals(samples[task.name], task.filters[0], configs[task.name]) for task in tasks}
    scores = {name: total.scores for name, total in totals.items()}
    scored = {task.name: scored_samples(scores[task.name], task.filters[0]) for task in tasks}
    summaries = {task.name: _summary(task, scores[task.name], limit) for task in tasks}
    analyses = {task.name: _analyses(task, scored[task.name]) for task in tasks}
    directions = {task.name: {metric.name: metric.higher_is_better for metric in task.metrics} for task in tasks}
    macro_averages = {task.name: macro_records(task, scores[task.name]) for task in tasks}
    marks = {}
    for name, task in by_name.items():
        served_marks = asked.marks(name, totals[name].served) if asked else []
        marks[name] = [*_analysis_marks(task, analyses[name]), *served_marks, *_refusal_marks(summaries[name])]
        marks[name] += macro_marks(macro_averages[name])
    for name, group in groups.items():
        measures = measures_of(group, by_name)
        summaries[name] = summarise_group(measures, [summaries[task] for task in group.tasks])
        directions[name] = {measure.metric: directions[group.tasks[0]][measure.metric] for measure in measures}
        marks[name] = sorted({mark for task in group.tasks for mark in marks[task]})
    rows = {task.name: _lm_eval_row(task.name, task.config.task_alias, summaries[task.name]) for task in tasks}
    rows |= {name: _lm_eval_row(name, group.config.group_alias, summaries[name]) for name, group in groups.items()}
    metadata = {task.name: task.config.metadata for task in tasks}
    metadata |= {name: group.config.metadata for name, group in groups.items()}
    return {
        "format_version": FORMAT_VERSION,
        "summary": {name: {**summary.headline(), "marks": marks[name]} for name, summary in summaries.items()},
        "results": rows,
        "groups": {name: rows[name] for name in groups if summaries[name].estimates},
        "group_subtasks": {name: list(group.members) for name, group in groups.items()},
        "intervals": {
            name: {str(key): list(value.ci95) if value.ci95 else None for key, value in summary.estimates.items()}
            for name, summary in summaries.items()
        },
        "answers": _without_empty({name: answer_spread(scored[name]) for name in by_name}),
        "breakdowns": _without_empty({task.name: _breakdowns(task, scored[task.name]) for task in tasks}),
        "macro_averages": _without_empty(macro_averages),
        "submissions": {
            name: _submission_record(task, totals[name].submission_entries, summaries[name].counts["errors"])
            for name, task in by_name.items()
            if task.submission
        },
        "contrasts": _without_empty({name: _contrasts(group, by_name, scores) for name, group in groups.items()}),
        "analyses": _without_empty(analyses),
        "failures": [
            {"task": task.name, "doc_id": sample.doc_id, "error": sample.traits.error}
            for task in tasks
            for sample in scores[task.name]
            if sample.traits.error is not None and sample.traits.filter == task.filters[0]
        ],
        "configs": configs | {name: without_secrets(group.spec.data) for name, group in groups.items()},
        "usage": {name: total.usage() for name, total in totals.items()},
        "judges": {name: total.judge(configs[name]) for name, total in totals.items() if JUDGE in configs[name]},
        "video_delivery": {name: total.video_delivery() for name, total in totals.items()},
        "served_models": {
            name: [{"model": model, "seat": seat, "replies": count} for (model, seat), count in total.served.items()]
            for name, total in totals.items()
            if total.served
        },
        "missing_subtitles": _without_empty({name: total.missing_subtitles for name, total in totals.items()}),
        "prompts": {task.name: task.prompt for task in tasks},
        "versions": {name: stated.get("version", "N/A") for name, stated in metadata.items()},
        "n-shot": {task.name: task.num_fewshot for task in tasks},
        "higher_is_better": directions,
        "n-samples": {
            task.name: {"original": len(task.source), "effective": summaries[task.name].counts["n"]} for task in tasks
        },
        "task_hashes": {name: total.hash for name, total in totals.items()},
        "document_hashes": {
            name: total.documents.hashes(summaries[name].counts["planned"]) for name, total in totals.items()
        },
    }


class SampleTotals:
    """What the results need from a task's samples. It reads them in one pass, and keeps no transcript in memory."""

    def __init__(self, samples: Iterable[SampleRecord], first_filter: str, config: SavedConfig) -> None:
        self.scores = SampleScores()
        self.documents = DocumentHasher(config)
        self.served: Counter[Served] = Counter()
        """The number of replies from each model that a provider named."""
        self.submission_entries: list[SubmissionEntry] = []
        self.missing_subtitles = 0
        self._decided = 0
        self._usages: dict[tuple[bool, str], list[float]] = defaultdict(list)
        """The amounts that replies state, by whether they are the judge's and by the key of `UsageRecord`."""
        self._frame_rates: dict[Literal["frames", "native"], list[float | None]] = {}
        hashes = (self._add(sample, sample["filter"] == first_filter, config) for sample in samples)
        self.hash = list_digest(hashes, *class_digests(config))
        """The task's entry of `task_hashes`."""

    def judge(self, config: SavedConfig) -> JudgeSummary:
        """What the task's judge did."""
        named = config["judge"].get("model")
        arguments = config["judge"].get("model_args", {})
        model = named and str(arguments.get("pretrained") or arguments.get("model") or named)
        return {"model": model, "decided": self._decided, "usage": self.usage(of_judge=True)}

    def usage(self, *, of_judge: bool = False) -> UsageRecord:
        """The total tokens and cost. A total is None, not 0, if no reply states its part."""

        def total(key: Literal["input_tokens", "output_tokens", "cost"]) -> float | None:
            return sum(values) if (values := self._usages[of_judge, key]) else None

        return {"input_tokens": total("input_tokens"), "output_tokens": total("output_tokens"), "cost": total("cost")}

    def video_delivery(self) -> list[DeliverySummary]:
        """A summary for each way in which videos were sent."""
        return [
            {
                "mode": mode,
                "videos": len(rates),
                "min_fps": min(filter(None, rates), default=None),
                "max_fps": max(filter(None, rates), default=None),
            }
            for mode, rates in self._frame_rates.items()
        ]

    def _add(self, sample: SampleRecord, is_first_filter: bool, config: SavedConfig) -> list[str]:
        """Count a sample, and return its part of the task's hash."""
        if is_first_filter:
            row = row_hash(sample, config)
            self.scores.add(sample, row, shared_video(sample, config))
            if "submission_entry" in sample:
                self.submission_entries.append(sample["submission_entry"])
            self.documents.add(sample, row)
            self.served.update(served_models(sample))
            self.missing_subtitles += lacks_subtitles(sample)
            self._decided += len(sample["details"].get(JUDGE, ())) if JUDGE in config else 0
            for request in sample["requests"]:
                if request["reply"]:
                    self._count(request["reply"], went_to_judge(request, config))
        else:  # The same episode again, so it is only scored.
            self.scores.add(sample)
        return [sample["doc_hash"], sample["prompt_hash"], sample["media_hash"], sample["target_hash"]]

    def _count(self, reply: ReplyRecord, of_judge: bool) -> None:
        if (usage := reply["usage"]) and not is_reused(reply):
            for key in ("input_tokens", "output_tokens", "cost"):
                if (amount := usage[key]) is not None:
                    self._usages[of_judge, key].append(amount)
        for sent in reply["videos"] if reply["error"] is None else ():
            self._frame_rates.setdefault(sent["mode"], []).append(sent["fps"])


def _summary(task: Task, scores: SampleScores, limit: float | None) -> Summary:
    planned = len(task.doc_ids(limit))
    return summarise_task(
        task.measures, scores, planned, task.metrics[0].higher_is_better, task.aggregations, task.macro_averages
    )


def _breakdowns(task: Task, scored: SampleScores) -> dict[str, dict[str, EstimateRecord]]:
    if task.lacks_targets:
        return {}
    higher_is_better = task.metrics[0].higher_is_better
    return breakdowns(task.measures[0], scored, higher_is_better, task.aggregations, task.macro_averages)


def _contrasts(group: Group, tasks: Mapping[str, Task], scores: Mapping[str, SampleScores]) -> dict[str, Contrast]:
    measures = {name: tasks[name].measures for name in group.tasks}
    return contrasts(group.config, measures, scores, {name: tasks[name].macro_averages for name in group.tasks})


def _submission_record(task: Task, entries: Sequence[SubmissionEntry], failed: int) -> SubmissionRecord:
    """Count what became of a task's documents, and name its file.

    The folder is a digest of the content, so no run replaces another's answers. A file that lacks failed or unasked
    documents says so in its name, since a server may allow only a few uploads.
    """
    assert task.config.submission
    answered, written = sum(entry["is_answered"] for entry in entries), sum("value" in entry for entry in entries)
    if "id" in task.config.submission and len({entry["key"] for entry in entries}) < len(entries):
        raise task.spec.error(["submission", "id"], REPEATED_ID)  # Scoring again has no dry run to find this.
    not_asked = len(task.source) - len(entries) - failed
    name = "incomplete_" * bool(failed or not_asked) + task.config.submission["file"]
    content = digest(entries, "group_by" in task.config.submission)
    return {
        "file": f"{submission.FOLDER}/{task.name}_{content[:10]}/{name}" if written else None,
        "answered": answered,
        "unparsed": len(entries) - answered,
        "failed": failed,
        "not_asked": not_asked,
        "entries": written,
    }


def _analyses(task: Task, scored: SampleScores) -> dict[str, JsonObject]:
    findings = {
        name: [traits.analyses[name] for traits in scored.traits if name in traits.analyses] for name in task.analyses
    }
    return {name: task.analyses[name].summarise(found) for name, found in findings.items() if found}


def _analysis_marks(task: Task, summaries: Mapping[str, object]) -> list[str]:
    return [mark for name, summary in summaries.items() if (mark := task.analyses[name].mark(summary))]


def _refusal_marks(summary: Summary) -> list[str]:
    return ["mostly refused"] if 2 * summary.counts["refused"] > summary.counts["requests"] else []


def _lm_eval_row(name: str, alias: str | None, summary: Summary) -> dict[str, float | str | None]:
    row: dict[str, float | str | None] = {"name": name, "alias": name if alias is None else alias}
    row["sample_len"] = summary.counts["n"]
    for measure, estimate in summary.estimates.items():
        row[str(measure)] = estimate.value
        row[f"{measure.metric}_stderr,{measure.filter}"] = "N/A" if estimate.stderr is None else estimate.stderr
    return row


def _saved_config(task: Task) -> SavedConfig:
    """The task's config as it ran, with the defaults that it left open."""
    # Without the model's own defaults, which don't rank models apart.
    stated = vars(Sampling.from_settings(task.config.video))
    video = {key: value for key, value in stated.items() if (key, value) not in _OMITTED_SAMPLING}
    sampling = {"video": video} if task.config.doc_to_video is not None else {}
    functions = {"functions": task.functions} if task.functions else {}
    config = task.spec.data | {"generation_kwargs": task.generation_kwargs} | sampling | functions
    saved: SavedConfig = without_secrets(config)
    return saved


def _without_empty(by_name: Mapping[str, T]) -> dict[str, T]:
    return {name: content for name, content in by_name.items() if content}
