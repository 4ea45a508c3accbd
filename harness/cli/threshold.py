"""`harness threshold`"""

import logging
import re
from decimal import Decimal
from itertools import pairwise

from harness.config.flags import Flags, settings_from
from harness.results.advice import advice
from harness.results.tables import printable
from harness.results.threshold import ThresholdResult, finding, level_table
from harness.run.estimate_table import estimate_table
from harness.run.store import dollars
from harness.run.study import without_repeated_messages
from harness.run.threshold import ThresholdSearch
from harness.scoring.threshold import default_episodes
from harness.utils.errors import UsageError

MAX_LEVELS = 101

_NUMBER = r"\s*(-?\d{1,12}(?:\.\d{1,12})?)\s*"
_PART = re.compile(rf"{_NUMBER}(?:\.\.{_NUMBER}(?::{_NUMBER})?)?", re.ASCII)
_FORMS = "Give numbers from easiest to hardest, such as 0..20, 1..4:0.5 (in steps of 0.5) or 30,15,8,4."

logger = logging.getLogger(__name__)


def command(flags: Flags) -> int:
    """Search for a model's threshold and print it. The status is 1 if it is incomplete, or the scores rise."""
    key, levels = flags.pop("key").strip(), parse_levels(flags.pop("levels"))
    if not key or "=" in key:
        raise UsageError("--key: Expected a key's path alone, such as video.fps. Its values go in --levels.")
    if (episodes := flags.pop("episodes", default_episodes(len(levels)))) < 1:
        raise UsageError("--episodes: Expected a whole number from 1.")
    settings = settings_from(flags)
    with without_repeated_messages():
        search = ThresholdSearch(settings, key, levels, episodes)
        if settings.dry_run:
            print(estimate_table([search.estimate()]))
            return 0
        result, runs, folder = search.run()
    cost = f" for {dollars(result['spent'])}" if result["spent"] else ""
    logger.info("Made %s request%s%s. Saved %s", f"{result['asked']:,}", "s" * (result["asked"] != 1), cost, folder)
    title = printable(f"{result['model_name']} on {result['task']}, seed {settings.seed}")
    print(title, level_table(result), "", finding(result), *advice(runs), sep="\n", flush=True)
    return _explain_ending(result, "again without --fresh" if settings.fresh else "again")


def parse_levels(text: str) -> list[float]:
    """Read `--levels`: numbers and ranges, separated by commas. A whole number becomes an `int`, as in `--set`."""
    levels: list[Decimal] = []
    for part in text.split(","):
        if not (found := _PART.fullmatch(part)):
            raise UsageError(f"--levels: Can't read {part[:40]!r}. {_FORMS}")
        first, last, step = Decimal(found[1]), Decimal(found[2] or found[1]), abs(Decimal(found[3] or 1))
        if not step or (last - first) % step:
            raise UsageError(f"--levels: Steps of {step} don't lead from {first} to {last}. {_FORMS}")
        if len(levels) + (count := int(abs(last - first) / step) + 1) > MAX_LEVELS:
            raise UsageError(f"--levels: The limit is {MAX_LEVELS} levels. Take larger steps, as in 0..1000:20.")
        levels += [first + index * step.copy_sign(last - first) for index in range(count)]
    if {left.compare(right) for left, right in pairwise(levels)} not in ({1}, {-1}):
        raise UsageError(f"--levels: Expected two or more levels, which only rise or only fall. {_FORMS}")
    return [float(level) if level % 1 else int(level) for level in levels]


def _explain_ending(result: ThresholdResult, again: str) -> int:
    if result["ending"] == "max_cost":
        logger.error("Stopped at --max_cost, so the search is incomplete. Run the command %s to resume.", again)
    elif result["incomplete"]:
        logger.error("Incomplete: failed episodes are left out. Fix the causes above and run the command %s.", again)
    elif result["verdict"] == "reversed":
        logger.error("--levels must go from easiest to hardest. Reverse the order: the replies so far will be reused.")
    elif result["ending"] == "episodes":
        logger.info("For a narrower interval, run the command again with --episodes above %d.", result["max_episodes"])
    elif result["ending"] == "documents":
        logger.info("The levels near the threshold have no unused documents. More documents would narrow the interval.")
    return int(result["incomplete"] or result["verdict"] == "reversed")
