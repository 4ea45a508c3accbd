"""The layout of `--help`: the sections that flags go under, and the examples."""

import argparse
import shutil

PROGRAM = "harness"

_RUN_SECTIONS = {
    "what to run": ("--tasks", "--limit", "--replicates", "--seed", "--config", "--include_path"),
    "the model": ("--model", "--model_args", "--batch_size", "--device"),
    "changes to the tasks": ("--prompt", "--num_fewshot", "--gen_kwargs", "--video_args", "--set", "--on_refusal"),
    "cost": ("--dry_run", "--max_cost", "--batch_api", "--fresh"),
    "output": ("--output_path", "--details", "--log_samples", "--wandb_args", "--wandb_config_args", "--logger"),
}

# By command: what an example does, and its arguments. Words in capitals are for the user to replace.
_EXAMPLES = {
    PROGRAM: {
        "Find a task": "ls",
        "Try it without a model": "run --tasks TASK --model random --limit 2",
        "Check that a model is set up well": "run --tasks selftest --model MODEL",
        "See what a run would cost": "run --tasks TASK --model MODEL --dry_run",
        "Make a table of all runs": "export results --layout wide",
        "Learn more about a command": "run --help",
    },
    "run": {
        "Check that an API model is set up well": "run --tasks selftest --model openai --model_args model=NAME",
        "Try a local model on 5 documents": "run --tasks TASK --model hf --model_args pretrained=NAME --limit 5",
        "See the cost, and send nothing": "run --tasks TASK1,TASK2 --model MODEL --dry_run",
        "Spend at most about $10": "run --tasks TASK1,TASK2 --model MODEL --max_cost 10",
        "Run the `models:` of a file three times each": "run --config study.yaml --replicates 3",
    },
    "ls": {
        "List every task and group": "ls",
        "Search names and descriptions": "ls WORD",
        "Search the models": "ls models gemini",
        "Add your own tasks": "ls --include_path my_tasks",
    },
    "validate": {"Check a task of your own": "validate --tasks my_task.yaml", "Check every task": "validate"},
    "show": {
        "See a task's first prompt": "show --tasks TASK",
        "See three, at another frame rate": "show --tasks TASK --limit 3 --video_args fps=2",
    },
    "compare": {"Compare the newest runs of two models": "compare results/MODEL_A results/MODEL_B"},
    "threshold": {
        "Find how many swaps a model follows": "threshold -t TASK -M MODEL --key doc_source.swaps --levels 0..20",
        "Find the frame rate that it needs": "threshold -t TASK -M MODEL --key video.fps --levels 30,15,8,4,2,1",
    },
    "tournament": {
        "See what three models would cost": "tournament --models MODEL1 MODEL2 MODEL3 --dry_run",
        "Rate the `models:` of a study in one game": "tournament --config study.yaml --tasks TASK --matches 20",
    },
    "render": {"Write ten documents to a zip": "render --tasks TASK --limit 10 --output_path media.zip"},
    "score": {
        "Score a model's newest run, and list its answers": "score results/MODEL --details",
        "Score it with another metric option": "score results/MODEL --set metric_list.0.ignore_case=true",
    },
    "export": {
        "Print a row for each model": "export results --layout wide",
        "Write chosen columns as LaTeX": "export results --layout wide --tasks TASK1,TASK2 --output_path table.tex",
        "Draw figures that compare the models": "export results --format pdf --output_path figures",
        "Write every score as CSV": "export results --format csv --output_path scores.csv",
        "Write 1,000 episodes to train on": "export --format sft --tasks TASK --limit 1000 --output_path demos",
    },
    "view": {"Browse the runs in results/": "view", "Write them as one page": "view results --html report.html"},
    "play": {"Play 5 documents under your name": "play --tasks TASK --limit 5 --participant NAME"},
    "new": {
        "Start a task with questions on pictures": "new my_task --kind image",
        "Then try it": "run --tasks tasks/my_task --model random",
        "Start an environment that a model plays step by step": "new my_game --kind environment",
    },
}


class HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """Keeps help within 100 columns, and the examples as they are written."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30, width=min(shutil.get_terminal_size().columns, 100) - 2)

    def _format_action_invocation(self, action: argparse.Action) -> str:
        """Give a flag's value once, after all its names, as Python does from 3.13."""
        if not action.option_strings or action.nargs == 0:
            return super()._format_action_invocation(action)
        return f"{', '.join(action.option_strings)} {self._format_args(action, action.dest.upper())}"


def examples(command: str) -> str:
    """The end of the help of a command, or of `PROGRAM`."""
    lines = (f"  # {purpose}\n  {PROGRAM} {arguments}" for purpose, arguments in _EXAMPLES[command].items())
    return "\n".join(["examples:", *lines])


def run_sections(run: argparse.ArgumentParser) -> dict[str, "argparse._ArgumentGroup"]:
    """Add sections to the help of `run`, and give the section of each flag."""
    sections = {run.add_argument_group(title): flags for title, flags in _RUN_SECTIONS.items()}
    return {flag: section for section, flags in sections.items() for flag in flags}
