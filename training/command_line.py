"""The flags of sgcoot.py, and its exit status."""

import argparse
import logging
import signal
from collections.abc import Sequence
from typing import Any

from harness.api.errors import HarnessError
from harness.api.extras import require
from harness.cli.console import console
from harness.cli.main import INTERRUPTED, WRONG_CALL
from harness.spec.arguments import parse_value
from harness.spec.catalog import listed
from harness.spec.schema import load_schema
from harness.training.output_folder import OutputFolder
from harness.training.recipe import DEFAULT_RECIPE, SHIPPED, load_recipe
from harness.training.synthesis import prepare_data

logger = logging.getLogger("harness")


def main(argv: Sequence[str] | None = None) -> int:
    flags = vars(_parser().parse_args(argv))
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with console(logger):
        try:
            _run(flags)
        except HarnessError as error:
            logger.error("%s", error)
            return WRONG_CALL
        except OSError as error:
            logger.error("%s. Fix that and run the command again: it goes on from its last checkpoint.", error)
            return WRONG_CALL
        except KeyboardInterrupt:
            logger.info("Interrupted. The same command goes on from the last checkpoint.")
            return INTERRUPTED
        finally:
            signal.signal(signal.SIGTERM, usual_handler)
    return 0


def _run(flags: dict[str, Any]) -> None:
    name, data_only, skip_machine_check = (flags.pop(key) for key in ("recipe", "data_only", "skip_machine_check"))
    recipe = load_recipe(name, flags)
    if data_only:
        samples = prepare_data(recipe).training
        print(f"Wrote {len(samples)} samples to {OutputFolder(recipe).write_data(samples)}.")
        return
    require("training", "torch", "torchvision", "transformers", "accelerate", "peft", "bitsandbytes")
    from harness.training.fine_tuning import fine_tune

    fine_tune(recipe, check_machine=not skip_machine_check)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="accelerate launch training/sgcoot.py",
        usage="%(prog)s [--recipe RECIPE] [--KEY VALUE ...]",
        description="Fine-tune a vision-language model on the shell game. The same command again resumes.",
        allow_abbrev=False,
    )
    parser.add_argument("--recipe", default=DEFAULT_RECIPE, help=f"{', '.join(SHIPPED)} or a YAML file (%(default)s).")
    parser.add_argument("--data_only", action="store_true", help="Write train.jsonl and stop. No model is loaded.")
    parser.add_argument("--skip_machine_check", action="store_true", help="Try even on a machine that looks too small.")
    keys = parser.add_argument_group("the recipe's keys", "Values are written as in YAML: 1e-4, null, [a,b], {fps:4}.")
    for key, schema in load_schema("recipe")["properties"].items():
        types = listed(schema.get("type", []))
        keys.add_argument(
            f"--{key}",
            type=_text_or_null if "string" in types and "array" not in types else parse_value,
            nargs="?" if "boolean" in types else None,
            const=True if "boolean" in types else None,
            default=argparse.SUPPRESS,
            metavar="BOOL" if "boolean" in types else "VALUE",
            help=schema["description"],
        )
    return parser


def _text_or_null(text: str) -> str | None:
    """A folder may be called 2025, and a template may start with a brace."""
    return None if text == "null" else text
