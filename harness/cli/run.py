"""`harness run`"""

import logging

from harness.cli.printing import print_run
from harness.cli.study import study_command
from harness.config.flags import Flags, settings_from, study_from
from harness.config.study import replicates_of
from harness.run.distributed import Ranks
from harness.run.estimate import estimate
from harness.run.estimate_table import estimate_table
from harness.run.evaluate import evaluate
from harness.run.job import Job
from harness.run.players import RestartRequestedError
from harness.run.repeat import is_results_file, repeat_settings
from harness.run.store import dollars
from harness.utils.files import user_path

logger = logging.getLogger(__name__)


def command(flags: Flags) -> int:
    """Evaluate a model and print its scores. The status is 1 if they are incomplete."""
    details = flags.pop("details", False)  # It is no setting of the run.
    is_repeat = "config" in flags and is_results_file(user_path(flags["config"]))
    if not is_repeat and (study := study_from(flags)):
        return study_command(study, details=details)
    replicates = flags.pop("replicates", None)
    settings = repeat_settings(flags) if is_repeat else settings_from(flags)
    if replicates is not None:
        return study_command([replicates_of(settings, replicates)], details=details)
    if settings.dry_run:
        print(estimate_table(estimate([Job(settings, Ranks())])))
        return 0
    try:
        results = evaluate(settings)
    except RestartRequestedError as request:
        logger.info("%s Starting that run now.", request)
        results = evaluate(request.settings)
    if not results:  # Rank 0 speaks for the run.
        return 0
    limit = f", limit {settings.limit:g}" if settings.limit else ""
    print_run(results, f"{results['model_name']}, seed {settings.seed}{limit}", details=details)
    if results["spent"] is not None:
        logger.info("This run spent %s in total.", dollars(results["spent"]))
    if not any(summary["incomplete"] for summary in results["summary"].values()):
        return 0
    again = "again without --fresh" if settings.fresh else "again"
    if settings.max_cost is not None and results["spent"] is not None and results["spent"] >= settings.max_cost:
        logger.error(
            "Stopped at --max_cost, having spent $%.4f. Run the command %s to resume.", results["spent"], again
        )
    elif results["failures"]:
        hint = f"Fix the causes above and run the command {again}. Only the missing requests are sent."
        logger.error("The scores are incomplete. %s", hint)
    else:  # People have stopped playing.
        logger.info("The scores are of the finished episodes. Run it %s to go on, with the same links.", again)
    return 1
