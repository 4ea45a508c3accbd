"""The scores and task settings of the results file: lm-eval's keys, then ours."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.api.hashing import digest
from harness.run.output import without_secrets
from harness.run.task import Task, measures_of
from harness.scoring.contrasts import contrasts
from harness.scoring.profiles import answer_spread, breakdowns
from harness.scoring.summary import Line, Summary, scored_lines, summarise_group, summarise_task
from harness.spec.located import Located
from harness.spec.selection import Group

FORMAT_VERSION = 1

Samples = Mapping[str, Sequence[Mapping[str, Any]]]


def build_results(
    tasks: Sequence[Task], groups: Mapping[str, Group], samples: Samples, limit: float | None
) -> dict[str, Any]:
    by_name = {task.name: task for task in tasks}
    specs = {task.name: task.spec for task in tasks} | {name: group.spec for name, group in groups.items()}
    summaries = {
        task.name: summarise_task(
            task.measures,
            samples[task.name],
            len(task.doc_ids(limit)),
            task.metrics[0].higher_is_better,
            task.aggregations,
        )
        for task in tasks
    }
    scored = {task.name: scored_lines(samples[task.name], task.filters[0]) for task in tasks}
    analyses = {task.name: _analyses(task, scored[task.name]) for task in tasks}
    marks = {task.name: _marks(task, analyses[task.name]) for task in tasks}
    directions = {task.name: {metric.name: metric.higher_is_better for metric in task.metrics} for task in tasks}
    for name, group in groups.items():
        measures = measures_of(group, by_name)
        summaries[name] = summarise_group(measures, [summaries[task] for task in group.tasks])
        directions[name] = {measure.metric: directions[group.tasks[0]][measure.metric] for measure in measures}
        marks[name] = sorted({mark for task in group.tasks for mark in marks[task]})
    replies = {task.name: _replies(task, samples[task.name]) for task in tasks}
    scores = {name: _scores(name, specs[name], summary) for name, summary in summaries.items()}
    return {
        "format_version": FORMAT_VERSION,
        "summary": {name: summary.headline() | {"marks": marks[name]} for name, summary in summaries.items()},
        "results": scores,
        "groups": {name: scores[name] for name in groups if summaries[name].estimates},
        "group_subtasks": {name: list(group.members) for name, group in groups.items()},
        "intervals": {
            name: {str(measure): each.ci95 and list(each.ci95) for measure, each in summary.estimates.items()}
            for name, summary in summaries.items()
        },
        "answers": _filled({name: answer_spread(lines) for name, lines in scored.items()}),
        "breakdowns": _filled(
            {
                task.name: breakdowns(
                    task.measures[0], scored[task.name], task.metrics[0].higher_is_better, task.aggregations
                )
                for task in tasks
            }
        ),
        "contrasts": _filled(
            {
                name: contrasts(group.spec, {task: by_name[task].measures for task in group.tasks}, samples)
                for name, group in groups.items()
            }
        ),
        "analyses": _filled(analyses),
        "failures": [
            {"task": task.name, "doc_id": line["doc_id"], "error": line["error"]}
            for task in tasks
            for line in samples[task.name]
            if line["error"] is not None and line["filter"] == task.filters[0]
        ],
        "configs": {task.name: _config(task) for task in tasks}
        | {name: without_secrets(group.spec.data) for name, group in groups.items()},
        "usage": {task.name: _usage(replies[task.name]) for task in tasks},
        "video_delivery": {task.name: _video_delivery(replies[task.name]) for task in tasks},
        "prompts": {task.name: task.prompt for task in tasks},
        "versions": {name: spec.data.get("metadata", {}).get("version", "N/A") for name, spec in specs.items()},
        "n-shot": {task.name: task.num_fewshot for task in tasks},
        "higher_is_better": directions,
        "n-samples": {
            task.name: {"original": len(task.source), "effective": summaries[task.name].counts["n"]} for task in tasks
        },
        "task_hashes": {
            name: digest(
                [[line["doc_hash"], line["prompt_hash"], line["media_hash"], line["target_hash"]] for line in lines]
            )
            for name, lines in samples.items()
        },
    }


def _filled(by_name: Mapping[str, Any]) -> dict[str, Any]:
    return {name: content for name, content in by_name.items() if content}


def _analyses(task: Task, scored: Sequence[Line]) -> dict[str, Any]:
    findings = {name: [line["analyses"][name] for line in scored if name in line["analyses"]] for name in task.analyses}
    return {name: task.analyses[name].summarise(found) for name, found in findings.items() if found}


def _marks(task: Task, summaries: Mapping[str, Any]) -> list[str]:
    return [mark for name, summary in summaries.items() if (mark := task.analyses[name].mark(summary))]


def _scores(name: str, spec: Located, summary: Summary) -> dict[str, Any]:
    alias = spec.data.get("group_alias" if "group" in spec.data else "task_alias", name)
    scores = {"name": name, "alias": alias, "sample_len": summary.counts["n"]}
    for measure, estimate in summary.estimates.items():
        scores[str(measure)] = estimate.value
        scores[f"{measure.metric}_stderr,{measure.filter}"] = "N/A" if estimate.stderr is None else estimate.stderr
    return scores


def _replies(task: Task, lines: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    episodes = (line for line in lines if line["filter"] == task.filters[0])
    return [request["reply"] for line in episodes for request in line["requests"] if request["reply"]]


def _usage(replies: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A total is null, not 0, if no reply states its part."""
    stated = {
        key: [reply["usage"][key] for reply in replies if reply["usage"] and reply["usage"][key] is not None]
        for key in ("input_tokens", "output_tokens", "cost")
    }
    return {key: sum(values) if values else None for key, values in stated.items()}


def _video_delivery(replies: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    rates: dict[str, list[float | None]] = {}
    for sent in (sent for reply in replies if reply["error"] is None for sent in reply["videos"]):
        rates.setdefault(sent["mode"], []).append(sent["fps"])
    return [
        {
            "mode": mode,
            "videos": len(all_rates),
            "min_fps": min(filter(None, all_rates), default=None),
            "max_fps": max(filter(None, all_rates), default=None),
        }
        for mode, all_rates in rates.items()
    ]


def _config(task: Task) -> Any:
    """The spec as it ran, with the defaults that it left open."""
    video = {key: value for key, value in vars(task.sampling).items() if value or key != "control"}
    sampling = {"video": video} if "doc_to_video" in task.spec.data else {}
    functions = {"functions": task.functions} if task.functions else {}
    return without_secrets(task.spec.data | {"generation_kwargs": task.generation_kwargs} | sampling | functions)
