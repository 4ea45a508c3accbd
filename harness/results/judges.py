"""What results say of a task's judge: its name, how many replies it decided, and what it cost."""

from collections.abc import Iterator

from harness.api.records import RequestRecord, Results, SavedConfig
from harness.config.judge import JUDGE, NAME_A_JUDGE


def went_to_judge(request: RequestRecord, config: SavedConfig) -> bool:
    """Whether a saved request went to the judge of the task with this config."""
    return JUDGE in config and request.get("model") == JUDGE


def judge_shares(results: Results, task: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """What the task's judge did, in words that go on from "3 of 50", with those two counts."""
    summary, judge = results["summary"][task], results.get("judges", {}).get(task)
    if judge is None:
        return
    if judge["model"] is not None:
        yield f"replies were decided by the judge {judge['model']}", (judge["decided"], summary["requests"])
    elif judge["decided"]:
        yield "replies were scored by exact match, since no judge was named", (judge["decided"], summary["requests"])
    elif summary["unparsed"] and results["configs"][task]["judge"].get("reads") == "unparsed":
        text = f"replies are unparsed, so they count as wrong. To have a judge read them, add {NAME_A_JUDGE}"
        yield text, (summary["unparsed"], summary["requests"])


def judge_notes(results: Results, task: str) -> Iterator[str]:
    """A note on the task's judge, with its tokens and its cost."""
    for text, (count, total) in judge_shares(results, task):
        usage, facts = results["judges"][task]["usage"], [f"{count:,} of {total:,} {text}"]
        if usage["input_tokens"] is not None:
            facts.append(f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out")
        if usage["cost"] is not None:
            facts.append(f"${usage['cost']:.4f}")
        yield "; ".join(facts)
