"""The commands and their flags. This module imports nothing heavy, so `--help` is instant."""

import argparse
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from harness import __version__
from harness.cli.help import PROGRAM, HelpFormatter, examples, run_sections
from harness.utils.errors import unknown_name

if TYPE_CHECKING:
    from harness.config.flags import Flags

_PAIRS = {"nargs": "+", "action": "extend", "metavar": "KEY=VALUE"}
_FLAGS: dict[str, dict[str, Any]] = {
    "--tasks -t": {
        "nargs": "+",
        "action": "extend",
        "metavar": "TASK",
        "help": "tasks, groups, tags, globs, YAML files or a folder, separated by commas or spaces",
    },
    "--model -M": {"help": "hf (default), an API, an alias or a baseline: see `harness ls models`"},
    "--model_args -a": {**_PAIRS, "help": "such as pretrained=NAME,dtype=bfloat16; or one JSON object"},
    "--limit -L": {
        "type": float,
        "metavar": "N",
        "help": "the first N documents of each task, or a fraction such as 0.1",
    },
    "--batch_size -b": {
        "type": lambda text: int(text) if re.fullmatch(r"\s*[+-]?\d+\s*", text) else text,
        "metavar": "N",
        "help": "requests that a local model works on at once, or auto (the default where it changes no reply)",
    },
    "--device": {"help": "such as cpu or cuda:1 (default: an accelerator if there is one)"},
    "--gen_kwargs": {**_PAIRS, "help": "changes to generation_kwargs, such as max_gen_toks=64"},
    "--video_args": {**_PAIRS, "help": "changes to frame sampling, such as fps=4,max_frames=64,max_pixels=200704"},
    "--num_fewshot -f": {"type": int, "metavar": "N", "help": "solved examples before each question"},
    "--prompt": {"metavar": "NAME", "help": "a variant from the tasks' `prompts`, or a YAML file of your own wording"},
    "--set": {
        "action": "append",
        "metavar": "KEY.PATH=VALUE",
        "help": "changes a key of every selected task, such as doc_source.seed=1; repeat it for more",
    },
    "--seed": {"type": int, "help": "for sampling and random play, not the tasks' content (default 0)"},
    "--dry_run": {"action": "store_true", "help": "send nothing, and print the requests, tokens and cost to expect"},
    "--replicates": {"type": int, "metavar": "N", "help": "run N times, with new generated content and sampling"},
    "--max_cost": {"type": float, "metavar": "USD", "help": "stop after spending this much; you can resume later"},
    "--on_refusal": {
        "choices": ["fail", "wrong"],
        "help": "a request refused for its content or length fails its sample (default), or is scored as wrong",
    },
    "--include_path": {"action": "append", "metavar": "FOLDER", "help": "your own task files; repeat it for more"},
    "--output_path -o": {"metavar": "PATH", "help": "the folder or file to write to"},
    "--log_samples -s": {"action": "store_true", "help": "has no effect: samples are always written"},
    "--batch_api": {"action": "store_true", "help": "send single-turn tasks as batches: half price, within a day"},
    "--fresh": {"action": "store_true", "help": "ask for every reply again instead of resuming"},
    "--details": {"action": "store_true", "help": "on a terminal, print every score, count and note, not a summary"},
    "--config -C": {"metavar": "FILE", "help": "a YAML file of these settings, or a results file to repeat"},
    "--wandb_args": {**_PAIRS, "help": "log to Weights & Biases, such as project=NAME,name=RUN"},
    "--wandb_config_args": {**_PAIRS, "help": "more values for that run's config, such as lr=0.01"},
    "--logger": {
        "nargs": "+",
        "action": "append",
        "metavar": ("NAME", "KEY=VALUE"),
        "help": "another package's logger, with its arguments; repeat it for more",
    },
}
_OWN_HELP = {
    ("export", "--tasks"): "the columns of a table or a figure, each as TASK or TASK:METRIC; or the tasks to write",
    ("export", "--set"): "changes a key of the tasks, or gives a setting of the format; repeat it for more",
    ("export", "--limit"): "with --format sft, the episodes of each task, however many; else its first N documents",
    ("export", "--seed"): "with --format sft: which training episodes are drawn (default 0)",
    ("render", "--output_path"): "the folder or zip to write to; several tasks get a subfolder each",
    ("score", "--set"): "changes a key that only affects scoring, such as filter_list; repeat it for more",
    ("score", "--max_cost"): "stop after spending this much on a judge; you can resume later",
    ("show", "--limit"): "the first N documents of each task (default 1)",
    ("threshold", "--tasks"): "one task, by its name or its YAML file",
    ("threshold", "--limit"): "at most the first N documents at each level",
    ("tournament", "--tasks"): "the games (default: all that suit a tournament)",
    ("tournament", "--config"): "a study's YAML file, whose `models` play; flags override it",
    ("tournament", "--max_cost"): "stop after the whole tournament spends this much; you can resume later",
}
"""Where a flag means something else than in `run`."""
_CHOOSING = ("--tasks", "--include_path", "--limit", "--set", "--prompt", "--num_fewshot")
_COMMANDS: dict[str, tuple[str, Sequence[str]]] = {
    "run": ("Evaluate a model. Repeat the command to resume.", [names.split()[0] for names in _FLAGS]),
    "ls": ("List or search tasks, models or table layouts.", ["--include_path"]),
    "validate": ("Check the files, documents and media of tasks (by default all).", _CHOOSING),
    "show": (
        "Print the exact prompt and media of a task's first documents.",
        [*_CHOOSING, "--video_args", "--gen_kwargs"],
    ),
    "compare": ("Give the paired differences between two runs, with intervals.", []),
    "threshold": (
        "Find the level of difficulty at which a model falls halfway to chance.",
        [
            *(*_CHOOSING, "--model", "--model_args", "--batch_size", "--device", "--gen_kwargs", "--video_args"),
            *("--seed", "--dry_run", "--max_cost", "--on_refusal", "--output_path", "--fresh"),
        ],
    ),
    "tournament": (
        "Rate models by playing every pair of them in two-player games.",
        [
            *("--config", "--tasks", "--include_path", "--set", "--prompt", "--model_args", "--gen_kwargs"),
            *("--batch_size", "--device", "--seed", "--dry_run", "--max_cost", "--on_refusal", "--output_path"),
            "--fresh",
        ],
    ),
    "render": (
        "Write a generated task's media and questions to a folder or a zip.",
        [*_CHOOSING, "--output_path"],
    ),
    "score": (
        "Score saved replies again: ours, or a benchmark's own result files.",
        ["--output_path", "--set", "--max_cost"],
    ),
    "export": (
        "Write tables and figures of scores, demonstrations to train on, or another tool's files.",
        [*_CHOOSING, "--video_args", "--seed", "--output_path"],
    ),
    "view": ("Look at runs in the browser: their scores, plots and samples.", []),
    "play": (
        "Play tasks yourself, in the browser. Repeat the command to resume.",
        [*_CHOOSING, "--video_args", "--seed", "--max_cost", "--output_path", "--fresh", "--config", "--details"],
    ),
    "new": ("Start a task of your own, with example data that runs.", []),
}


def build_parser(export_formats: Sequence[str] | None = None) -> argparse.ArgumentParser:
    """The parser of all commands. Without `export_formats`, `--format` takes any name."""
    common: dict[str, Any] = {"allow_abbrev": False, "formatter_class": HelpFormatter}
    about = "Evaluate vision-language models."
    parser = argparse.ArgumentParser(prog=PROGRAM, description=about, epilog=examples(PROGRAM), **common)
    parser.add_argument("--version", action="version", version=f"harness {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    for name, (summary, flags) in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=examples(name), argument_default=argparse.SUPPRESS, **common
        )
        sections = run_sections(command) if name == "run" else {}
        for names, options in _FLAGS.items():
            if (flag := names.split()[0]) in flags:
                text = _OWN_HELP.get((name, flag), options["help"])
                sections.get(flag, command).add_argument(*names.split(), **{**options, "help": text})
    commands.choices["run"].usage = "%(prog)s --tasks TASK [--model MODEL] [options]"
    commands.choices["ls"].add_argument(
        "words",
        nargs="*",
        metavar="WORD",
        help="a word to find in names and descriptions. The first can choose what to list: groups, subtasks, tags, "
        "models, layouts, or tasks (the default: groups, tags and tasks, as in lm-eval)",
    )
    for name in "AB":
        commands.choices["compare"].add_argument(name, help="a results file, or a folder (for its newest run)")
    search = commands.choices["threshold"]
    search.add_argument("--key", required=True, help="the task's key that sets the difficulty, as in --set")
    search.add_argument("--levels", required=True, help="its values, easiest first: 0..20, 1..4:0.5 or 30,15,8,4")
    search.add_argument("--episodes", type=int, metavar="N", help="the most to play (default: 12 a level, up to 200)")
    pairs = commands.choices["tournament"]
    pairs.add_argument("--models", nargs="+", action="extend", metavar="MODEL", help="aliases or preset files")
    pairs.add_argument("--matches", type=int, metavar="N", help="for each pair and game, from both seats (default 10)")
    score, export = commands.choices["score"], commands.choices["export"]
    score.add_argument("files", nargs="+", metavar="FILE", help="a results file, or a folder of them")
    score.add_argument("--details", action="store_true", help="print every score and note, and each item's answer")
    export.add_argument("run", nargs="?", metavar="RUN", help="a results file, or a folder of runs")
    export.add_argument(
        "--layout",
        help="of a table: long (default), wide (models by tasks), a paper's (`harness ls layouts`), or a YAML file",
    )
    export.add_argument(
        "--format",
        choices=export_formats,
        help="csv, markdown and latex give a table; pdf, svg and png give figures; sft gives demonstrations to train "
        "on; the rest are other tools' formats",
    )
    export.add_argument(
        "--exclude",
        nargs="+",
        action="extend",
        metavar="TASK",
        help="with --format sft: more tasks whose evaluation documents must be left out",
    )
    view, play, new = (commands.choices[name] for name in ("view", "play", "new"))
    view.add_argument("folder", nargs="?", metavar="DIR", help="the --output_path of the runs (default: results)")
    view.add_argument("--html", metavar="FILE", help="write one self-contained report instead of serving")
    play.add_argument("--participant", metavar="NAME", help="the name that your results are saved under")
    for server in (view, play):
        server.add_argument("--host", help="the address to listen on (default 127.0.0.1: only this computer)")
        server.add_argument("--port", type=int, help="the port to listen on; 0 picks a free one")
    new.add_argument("name", metavar="NAME", help="the task's name")
    kinds = ["video", "image", "text", "environment"]
    new.add_argument("--kind", choices=kinds, help="what its questions show, or an environment (default video)")
    new.add_argument("--output_path", "-o", metavar="PATH", help="the folder to make (default: tasks/NAME)")
    return parser


def parse_command(argv: Sequence[str]) -> "tuple[str, Flags]":
    """The name of the command, and the flags that were given."""
    parser = build_parser(_export_formats() if "export" in argv[:1] else None)
    if argv and argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version"):
        argv = ["run", *argv]  # As in lm-eval.
    if argv and not argv[0].startswith("-") and argv[0] not in _COMMANDS:
        parser.error(unknown_name("command", argv[0], _COMMANDS))
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        flag = unknown[0].partition("=")[0]
        problem = unknown_name("argument", flag, _COMMANDS[arguments.command][1])
        parser.exit(2, f"error: {problem} See `harness {arguments.command} --help`.\n")
    given = vars(arguments)
    return given.pop("command"), cast("Flags", given)


def _export_formats() -> list[str]:
    from harness.api.registry import EXPORTERS

    return ["csv", "markdown", "latex", "pdf", "svg", "png", *EXPORTERS.names()]
