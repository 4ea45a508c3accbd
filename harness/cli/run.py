"""`harness run`"""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from harness.cli.flags import settings_from
from harness.run.evaluate import evaluate
from harness.scoring.table import describe_delivery, results_table

logger = logging.getLogger(__name__)


def command(flags: dict[str, Any]) -> int:
    settings = settings_from(flags)
    results = evaluate(settings)
    if not results:  # Rank 0 speaks for the run.
        return 0
    limit = f", limit {settings['limit']:g}" if settings["limit"] else ""
    print(
        f"{results['model_name']}, seed {settings['seed']}{limit}", results_table(results), *_notes(results), sep="\n"
    )
    if not any(summary["incomplete"] for summary in results["summary"].values()):
        return 0
    if settings["max_cost"] is not None and results["spent"] >= settings["max_cost"]:
        logger.error("Stopped at --max_cost, having spent $%.4f. Run it again to go on.", results["spent"])
    else:
        logger.error("The scores are incomplete. Fix the causes above and run it again: only what is missing is asked.")
    return 1


def _notes(results: Mapping[str, Any]) -> Iterator[str]:
    for task, usage in results["usage"].items():
        facts = [] if results["prompts"][task] == "default" else [f"prompt {results['prompts'][task]}"]
        facts += map(describe_delivery, results["video_delivery"][task])
        if usage["input_tokens"] is not None:
            facts.append(f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out")
        if usage["cost"] is not None:
            facts.append(f"${usage['cost']:.4f}")
        if facts:
            yield f"{task}: {'; '.join(facts)}"
