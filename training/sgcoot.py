"""The training script: `accelerate launch training/sgcoot.py`. See docs/training.md, or give --help."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial

from harness.cli.exits import exit_status
from harness.config.arguments import parse_value
from harness.config.node import listed
from harness.config.schema import load_schema
from harness.training.output_folder import OutputFolder
from harness.training.recipe import DEFAULT_RECIPE, SHIPPED, load_recipe
from harness.training.synthesis import prepare_data
from harness.utils.errors import require

RESUME_HINT = "the same command resumes from the last checkpoint"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and give its exit status."""
    return exit_status(partial(_run, **vars(_parser().parse_args(argv))), RESUME_HINT)


def require_training() -> None:
    """Raise `UsageError` unless the libraries of the `training` extra are installed."""
    require("training", "torch", "torchvision", "transformers", "accelerate", "peft", "bitsandbytes")


def _run(*, recipe_name: str, data_only: bool, skip_machine_check: bool, **recipe_keys: object) -> int:
    recipe = load_recipe(recipe_name, recipe_keys)
    if data_only:
        samples = prepare_data(recipe).training
        print(f"Wrote {len(samples)} samples to {OutputFolder(recipe).write_data(samples)}.")
        return 0
    require_training()
    from harness.training.fine_tuning import fine_tune

    fine_tune(recipe, check_machine=not skip_machine_check)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="accelerate launch training/sgcoot.py",
        usage="%(prog)s [--recipe RECIPE] [--KEY VALUE ...]",
        description="Fine-tune a vision-language model on the shell game. Repeat the command to resume.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--recipe",
        dest="recipe_name",
        metavar="RECIPE",
        default=DEFAULT_RECIPE,
        help=f"{', '.join(SHIPPED)} or a YAML file (%(default)s).",
    )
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
            help=schema["description"].partition("\n\n")[0],
        )
    return parser


def _text_or_null(text: str) -> str | None:
    """Read a text flag without YAML, since a folder may be called 2025 and a template may start with a brace."""
    return None if text == "null" else text


if __name__ == "__main__":
    sys.exit(main())
