"""`harness run`"""

import logging
from typing import Any

from harness.cli.flags import settings_from
from harness.report.text import report
from harness.run.evaluate import evaluate

logger = logging.getLogger(__name__)


def command(flags: dict[str, Any]) -> int:
    settings = settings_from(flags)
    results = evaluate(settings)
    if not results:  # Rank 0 speaks for the run.
        return 0
    limit = f", limit {settings['limit']:g}" if settings["limit"] else ""
    print(f"{results['model_name']}, seed {settings['seed']}{limit}", report(results), sep="\n")
    if not any(summary["incomplete"] for summary in results["summary"].values()):
        return 0
    if None not in (settings["max_cost"], results["spent"]) and results["spent"] >= settings["max_cost"]:
        logger.error("Stopped at --max_cost, having spent $%.4f. Run it again to go on.", results["spent"])
    else:
        logger.error("The scores are incomplete. Fix the causes above and run it again: only what is missing is asked.")
    return 1
