"""Recording a task's macro averages in the results: how they were taken, and which values they lack."""

from collections.abc import Mapping

from harness.api.records import MacroAverageRecord
from harness.config.fields import Fields
from harness.scoring.macro import Breakdowns
from harness.scoring.sample_scores import SampleScores
from harness.task.task import Task
from harness.utils.errors import HarnessError


def macro_records(task: Task, samples: SampleScores) -> dict[str, MacroAverageRecord]:
    """Describe each macro average of a task, given the samples of its episodes, failed ones included."""
    scored = [traits.breakdowns for traits in samples.traits if traits.error is None]
    # With no score yet, as when a run starts, there is nothing to warn of.
    unasked = _unasked(task, samples) if scored and task.macro_averages else []
    known = [*(traits.breakdowns for traits in samples.traits), *(unasked or ())]
    return {
        metric: {
            "by": list(macro.by),
            "weights": dict(macro.weights),
            "missing": macro.missing(scored, known) if scored else [],
            "may_miss_more": unasked is None,
        }
        for metric, macro in task.macro_averages.items()
    }


def macro_marks(records: Mapping[str, MacroAverageRecord]) -> list[str]:
    """Give the warning that goes beside the name of a task whose macro average isn't over all its values."""
    if any(record["missing"] for record in records.values()):
        return ["partial average"]
    return ["maybe partial"] if any(record["may_miss_more"] for record in records.values()) else []


def _unasked(task: Task, samples: SampleScores) -> list[Breakdowns] | None:
    """Read the breakdowns of the documents that have no sample. None if they can't be known."""
    if not task.has_all_documents:
        return None
    fields, doc_ids = Fields(task.config), set(range(len(task.source))) - {sample.doc_id for sample in samples}
    try:
        found: list[Breakdowns] = [fields.breakdowns(task.source.doc(doc_id)) for doc_id in sorted(doc_ids)]
        for macro in task.macro_averages.values():
            for breakdowns in found:
                macro.strata(breakdowns)
    except HarnessError:  # The dry run stops at --limit, and a bad row after it must not cost a run its results.
        return None
    return found
