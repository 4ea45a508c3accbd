"""`harness run`"""

import logging
from typing import Any

from harness.cli.flags import settings_from
from harness.run.evaluate import evaluate
from harness.scoring.table import results_table

logger = logging.getLogger(__name__)


def command(flags: dict[str, Any]) -> int:
    settings = settings_from(flags)
    results, _ = evaluate(settings)
    limit = f", limit {settings['limit']:g}" if settings["limit"] else ""
    print(f"{results['model_name']}, seed {settings['seed']}{limit}\n{results_table(results)}")
    if failures := results["failures"]:
        logger.error(
            "Failed and not scored: %d. Fix the causes above, and run again to retry only those.", len(failures)
        )
    return 1 if failures else 0
