"""`harness play`"""

import json
import logging

from harness.api.model import HUMAN
from harness.cli import run
from harness.config.flags import Flags, find_reader
from harness.config.run import RunConfig
from harness.config.yaml_file import load_yaml
from harness.utils.errors import UsageError
from harness.utils.files import user_path
from harness.web.play.site import Site

logger = logging.getLogger(__name__)


def command(flags: Flags) -> int:
    """Play tasks in the browser, as `harness run --model human` does. With no task, offer free play."""
    if not flags.keys() & {"tasks", "config"}:
        return _free_play(flags)
    config = load_yaml(user_path(flags["config"])) if "config" in flags else None
    written = config.data if config else {}
    participant = flags.pop("participant", None)
    if config and (reader := find_reader(config)):
        reader.check_human_play(config, participant)
    elif participant is not None or written.get("model") != HUMAN:
        arguments = {} if participant is None else {"participant": participant}
        flags |= {"model": HUMAN, "model_args": [json.dumps(arguments)]}
        if "batch_size" in written:
            flags["batch_size"] = None
        if "device" in written:
            flags["device"] = None
    return run.command(flags)


def _free_play(flags: Flags) -> int:
    if unused := sorted(flags.keys() - {"host", "port"}):
        raise UsageError(
            f"--{unused[0]} needs --tasks, such as --tasks vet_cup. Without --tasks, `harness play` starts free play."
        )
    with Site(RunConfig.check({**flags, "model": HUMAN}), stop=lambda: None) as site:
        site.add_free_play()
        logger.info("For scored tasks, add --tasks. Press Ctrl-C to stop.")
        site.server.wait()
    return 0
