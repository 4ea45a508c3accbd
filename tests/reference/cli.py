"""The page of commands and flags, from their argparse parsers."""

import argparse
import re

from harness.cli.parser import _export_formats, build_parser
from harness.training import sgcoot
from harness.training.miniature import __main__ as miniature
from tests.reference.markdown import blocks, literal, page, prose

_INTRODUCTION = """`harness COMMAND --help` prints the same text. Words in capitals are for you to replace.
`...` means that a flag takes one or more values.
Most flags of `harness run` are also [the keys of a `--config` file](run.md)."""


def commands():
    """Give the parser of each command."""
    actions = build_parser(_export_formats())._actions
    (action,) = (action for action in actions if isinstance(action, argparse._SubParsersAction))
    return [*action.choices.values(), sgcoot._parser(), miniature._parser()]


def flags(group):
    """List the arguments of a parser, or of one section of its help."""
    actions = group._actions if isinstance(group, argparse.ArgumentParser) else group._group_actions
    return [action for action in actions if action.dest != "help"]


def _row(action):
    value = action.metavar or action.dest.upper()
    value = value if isinstance(value, str) else " ".join(value)
    value = "" if action.nargs == 0 else value + " ..." * (action.nargs in ("+", "*"))
    long, *short = action.option_strings or [""]
    names = ", ".join(f"`{name.strip()}`" for name in (f"{long} {value}", *short))
    text = prose(action.help % vars(action)).rstrip(".").replace("|", r"\|")
    notes = [
        f"Values: {', '.join(map(literal, action.choices))}" if action.choices else "",
        "Required" if action.required and action.nargs != "*" else "",
    ]
    return f"| {names} | {'. '.join(filter(None, [text, *notes]))} |".replace("\n", " ")


def _section(parser):
    tables, rows, notes = [], [], []
    for group in parser._action_groups:
        if group in (parser._positionals, parser._optionals):
            rows += map(_row, flags(group))
        elif group.title == "the recipe's keys":
            notes.append(f"Each [key of a recipe](recipe.md) is a flag too. {prose(group.description)}")
        else:
            tables.append((group.title.capitalize(), list(map(_row, flags(group)))))
    examples = re.sub(r"^examples:\n|^  ", "", parser.epilog or "", flags=re.MULTILINE)
    return blocks(
        f"## `{parser.prog}`",
        prose(parser.description),
        examples and f"```sh\n{examples}\n```",
        *(
            "\n".join([f"| {title} | Meaning |", "|---|---|", *lines])
            for title, lines in [("Argument", rows), *tables]
            if lines
        ),
        *notes,
    )


def cli_page():
    return page("Commands and flags", "the commands' argparse parsers", _INTRODUCTION, *map(_section, commands()))
