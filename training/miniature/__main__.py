"""The command line of `python -m harness.training.miniature`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.cli.exits import exit_status
from harness.training.sgcoot import RESUME_HINT, require_training
from harness.utils.files import user_path

SETTINGS = Path(__file__).with_name("settings")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m harness.training.miniature",
        description="Train a small model with and without SGCoT, and evaluate both. Run it again to resume.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--output_dir", type=user_path, default="results/miniature", help="The folder to write (default %(default)s)."
    )
    parser.add_argument(
        "--settings",
        type=user_path,
        default=SETTINGS,
        help="A folder with your own model.yaml, tracking.yaml, sgcot.yaml or direct.yaml.",
    )
    parser.add_argument("--seed", type=int, help="The seed of every stage. Give each its own --output_dir.")
    parser.add_argument("--only", choices=["sgcot", "direct"], help="Train and evaluate just this one of the two.")
    parser.add_argument("--split", choices=["test", "validation"], default="test", help="Tune on validation.")
    parser.add_argument("--limit", type=int, help="Evaluate on only so many videos of each task.")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and give its exit status."""
    flags = _parser().parse_args(argv)

    def run() -> int:
        require_training()
        from harness.training.miniature.experiment import Experiment

        experiment = Experiment([flags.settings, SETTINGS], flags.output_dir, flags.seed)
        return experiment.run(flags.split, flags.limit, flags.only)

    return exit_status(run, RESUME_HINT)


if __name__ == "__main__":
    sys.exit(main())
