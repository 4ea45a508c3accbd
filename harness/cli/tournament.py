"""`harness tournament`"""

import logging

from harness.config.flags import Flags, parse_flags
from harness.config.node import ConfigNode, Place
from harness.config.study import Study, study_of
from harness.config.yaml_file import load_yaml
from harness.results.tournament import PLOT_FILE, tournament_tables
from harness.run.estimate_table import estimate_table
from harness.run.store import dollars
from harness.run.study import without_repeated_messages
from harness.run.tournament import Tournament, default_tasks
from harness.utils.errors import UsageError
from harness.utils.files import user_path

DEFAULT_MATCHES, MAX_MATCHES = 10, 5000

logger = logging.getLogger(__name__)


def command(flags: Flags) -> int:
    """Play a tournament and print its ratings. The status is 1 if a model failed or a match is missing."""
    if not 2 <= (matches := flags.pop("matches", DEFAULT_MATCHES)) <= MAX_MATCHES:
        raise UsageError(f"--matches: Expected a whole number from 2 to {MAX_MATCHES:,}.")
    with without_repeated_messages():
        tournament = Tournament(_study(flags), matches)
        if (settings := tournament.settings).dry_run:
            print(estimate_table([tournament.estimate()], heading="Pair"))
            return int(bool(tournament.failures))
    result, path = tournament.run()
    print(tournament_tables(result), flush=True)
    logger.info("Saved %s and %s. To see the games: harness view %s", path, PLOT_FILE, path.parents[1])
    if result["spent"]:
        logger.info("The tournament spent %s.", dollars(result["spent"]))
    for name, problem in tournament.failures.items():
        logger.error("%s failed: %s", name, problem.splitlines()[0])
    if not result["incomplete"]:
        return 0
    again = "again without --fresh" if settings.fresh else "again"
    if settings.max_cost is not None and (result["spent"] or 0) >= settings.max_cost:
        logger.error("Stopped at --max_cost. Run the command %s to resume.", again)
    else:
        logger.error(
            "The tournament is incomplete. Fix the causes above and run the command %s. Only the missing requests "
            "are sent.",
            again,
        )
    return 1


def _study(flags: Flags) -> Study:
    """The models, as a study would name them. `--models` replaces those of the file."""
    tasks, place = default_tasks(), Place("--models")
    config = load_yaml(user_path(flags.pop("config"))) if "config" in flags else ConfigNode({}, {(): place})
    if names := [name.strip() for text in flags.pop("models", []) for name in text.split(",") if name.strip()]:
        config = config.replace(("models",), names, place)
    if "models" not in config.data:
        raise UsageError("Name the players with --models, or with `models:` in a --config file.")
    if "tasks" not in config.data:
        flags.setdefault("tasks", tasks)
    return study_of(parse_flags(flags), config)
