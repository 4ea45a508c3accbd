"""The submission file of a task: writing it, and what a run says about it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.api.records import Results, SampleRecord
from harness.utils.files import write_json

FOLDER = "submissions"


def write_submission(folder: Path, results: Results, task: str, samples: Iterable[SampleRecord]) -> Path | None:
    """Write the task's submission file under the `folder` of its results, if it has one, and return its path."""
    if (record := results.get("submissions", {}).get(task)) is None or record["file"] is None:
        return None
    settings = results["configs"][task]["submission"]
    entries = [entry for sample in samples if (entry := sample.get("submission_entry")) and "value" in entry]
    content: object = [entry["value"] for entry in entries]
    if "id" in settings:
        content = {entry["key"]: entry["value"] for entry in entries}
    elif "group_by" in settings:
        content = groups = dict[str, list[object]]()
        for entry in entries:
            groups.setdefault(entry["key"], []).append(entry["value"])
    write_json(path := folder / record["file"], content)
    return path


def has_no_targets(results: Results, task: str) -> bool:
    """Tell whether the task only writes a submission file, and so has no score."""
    return task in results.get("submissions", {}) and "doc_to_target" not in results["configs"][task]


def is_oracle_without_targets(results: Results, task: str) -> bool:
    """Tell whether the task's replies are empty because the oracle had nothing to answer with."""
    return results["model_source"] == "oracle" and has_no_targets(results, task)


def submission_gaps(results: Results, task: str) -> Iterator[str]:
    """Give a sentence on the documents whose answers the task's submission file lacks, if there are any."""
    if (record := results.get("submissions", {}).get(task)) is None:
        return
    if is_oracle_without_targets(results, task):
        yield "Without targets the oracle has no answers. To try the submission file, use --model random."
        return
    is_filled = record["entries"] > record["answered"]
    counts = {
        f"unparsed, {'written as `submission.unparsed`' if is_filled else 'left out'}": record["unparsed"],
        "failed, left out": record["failed"],
        "not asked, left out": record["not_asked"],
    }
    if gaps := [f"{count:,} {what}" for what, count in counts.items() if count]:
        start = (
            "The submission has answers for" if record["file"] else "No submission was written. There are answers for"
        )
        total = record["answered"] + sum(counts.values())
        yield f"{start} {record['answered']:,} of {total:,} documents: {'; '.join(gaps)}."
