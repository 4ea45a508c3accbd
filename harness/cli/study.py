"""`harness run` with `models` or `replicates`"""

import logging
from itertools import chain

from harness.cli.printing import print_study
from harness.config.study import Study
from harness.results.grid import score_grid
from harness.run.distributed import Ranks
from harness.run.estimate import estimate
from harness.run.estimate_table import estimate_table
from harness.run.store import dollars
from harness.run.study import check_study, run_study
from harness.utils.errors import some_names

logger = logging.getLogger(__name__)


def study_command(study: Study, *, details: bool) -> int:
    """Run a study and print its table. The status is 1 if a model failed or a score is incomplete."""
    if study[0][0].dry_run:
        failures: dict[str, str] = {}
        print(estimate_table(estimate(chain.from_iterable(check_study(study, Ranks(), failures).values()))))
        return 1 if failures else 0
    if not (outcome := run_study(study)):  # Rank 0 speaks for the study.
        return 0
    settings = study[0][0]
    if outcome.runs:
        print_study(score_grid(outcome.paths or outcome.runs), outcome.runs, details=details)
    if outcome.spent:
        logger.info("The study spent %s.", dollars(outcome.spent))
    for label, problem in outcome.failures.items():
        logger.error("%s failed: %s", label, problem.splitlines()[0])
    incomplete = [run["label"] for run in outcome.runs if any(task["incomplete"] for task in run["summary"].values())]
    if not (unfinished := list(dict.fromkeys([*outcome.failures, *incomplete]))):
        return 0
    again = "again without --fresh" if settings.fresh else "again"
    if settings.max_cost is not None and incomplete and outcome.spent >= settings.max_cost:
        logger.error("Stopped at --max_cost. Run the command %s to finish %s.", again, some_names(unfinished))
    else:
        hint = f"Fix the causes above and run the command {again}. Only the missing requests are sent."
        logger.error("Unfinished: %s. %s", some_names(unfinished), hint)
    return 1
