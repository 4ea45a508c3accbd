"""The stages of the miniature experiment. Each is an ordinary training run or evaluation, and is skipped if done."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from harness.api.messages import Text
from harness.api.records import Results
from harness.config.yaml_file import load_yaml
from harness.results.plots import sweep_of_runs
from harness.results.tables import interval, markdown_table, number, report
from harness.run.evaluate import simple_evaluate
from harness.suites.vet.plan import Split
from harness.training.fine_tuning import fine_tune
from harness.training.miniature.blank_model import read_sizes, save_blank_model
from harness.training.recipe import load_recipe
from harness.training.synthesis import prepare_data
from harness.utils.errors import UsageError
from harness.utils.files import atomic_path

_TASK, _SWEEP, _UNSEEN = "vet_cup_mini", "vet_cup_mini_swaps", "vet_cup_mini_unseen"
_LONGER = {f"{swaps} swaps": f"{_SWEEP}_{swaps}" for swaps in (6, 7, 8)}
_REPORTED = {"5 swaps": _TASK, **_LONGER, "Unseen scenes": _UNSEEN, "Validation scenes": f"{_TASK}_validation_scenes"}
_VALIDATION_SCENES = Path(__file__).with_name("validation_scenes.yaml")

_BASES = {"tracking": "blank", "sgcot": "tracking", "direct": "tracking"}
"""The stages of training, each with the model that it starts from."""
_FILES = ("model.yaml", *(f"{stage}.yaml" for stage in _BASES))
_EVALUATED = ("sgcot", "direct")
_BATCH_SIZE = 16

logger = logging.getLogger(__name__)


class Experiment:
    """Builds a blank model, teaches it to track, trains that to answer with and without SGCoT, and evaluates both."""

    def __init__(self, settings: Sequence[Path], folder: Path, seed: int | None = None) -> None:
        """Each file of settings comes from the first folder of `settings` that has it. All are checked now."""
        if not any((settings[0] / name).is_file() for name in _FILES):
            raise UsageError(f"--settings: {settings[0]} must be a folder with one or more of {', '.join(_FILES)}.")
        files = {name: next(path / name for path in settings if (path / name).is_file()) for name in _FILES}
        self._folder = folder
        self._sizes = read_sizes(files["model.yaml"])
        self._recipes = {
            stage: load_recipe(
                str(files[f"{stage}.yaml"]),
                {"base_model": str(folder.absolute() / base), "output_dir": str(folder / stage)}
                | ({} if seed is None else {"seed": seed}),
            )
            for stage, base in _BASES.items()
        }

    def run(self, split: Split, limit: int | None, only: str | None = None) -> int:
        """Run each stage that is not done yet, print the scores, and give the exit status."""
        self._build()
        torch.set_num_threads(1)  # A model this small gains little from more, and seeds can then run side by side.
        evaluated = [only] if only else _EVALUATED
        for stage in ("tracking", *evaluated):
            logger.info("Training %s.", stage)
            fine_tune(self._recipes[stage])
        runs = {stage: self._evaluate(stage, split, limit) for stage in evaluated}
        print(_scores_table(runs))
        if split == "test":
            _save_plot(runs, self._folder / "accuracy.png")
            print(f"Accuracy against the number of swaps: {self._folder / 'accuracy.png'}")
        return int(any(summary["incomplete"] for results in runs.values() for summary in results["summary"].values()))

    def _build(self) -> None:
        blank = self._folder / "blank"
        if blank.exists():
            if load_yaml(blank / "model.yaml").data != self._sizes.data:
                raise UsageError(f"{blank} was built from another model.yaml. Give another --output_dir.")
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=self._folder) as scratch:
            built = Path(scratch, "blank")
            parameters = save_blank_model(built, self._sizes, self._corpus(), self._recipes["tracking"].seed)
            built.rename(blank)
        logger.info("Built a model of %s random parameters in %s.", f"{parameters:,}", blank)

    def _corpus(self) -> Iterator[str]:
        for recipe in self._recipes.values():
            for sample in prepare_data(replace(recipe, video=None)).training:
                yield sample.reply
                yield from (part.text for message in sample.prompt for part in message.parts if isinstance(part, Text))

    def _evaluate(self, stage: str, split: Split, limit: int | None) -> Results:
        logger.info("Evaluating %s.", stage)
        # The shortest shuffles of the sweep have no series for validation.
        tasks = [_TASK, _SWEEP, _UNSEEN] if split == "test" else [_TASK, *_LONGER.values(), str(_VALIDATION_SCENES)]
        results = simple_evaluate(
            "hf",
            {"pretrained": str(self._folder / stage)},
            tasks,
            set=None if split == "test" else {"doc_source.split": split},
            limit=limit,
            batch_size=_BATCH_SIZE,
            output_path=self._folder / split,
            log_samples=False,
        )
        print(results["model_name"], report(results), "", sep="\n")
        return results


def _scores_table(runs: Mapping[str, Results]) -> str:
    rows = [
        [
            name,
            videos,
            number(summary["score"]),
            interval(summary["ci95"]),
            number(summary["chance"]),
            str(summary["n"]),
        ]
        for name, results in runs.items()
        for videos, task in _REPORTED.items()
        if (summary := results["summary"].get(task))
    ]
    return markdown_table(["Recipe", "Videos", "Accuracy", "95% CI", "Chance", "n"], rows, left_aligned=2)


def _save_plot(runs: Mapping[str, Results], path: Path) -> None:
    with atomic_path(path) as scratch:
        sweep_of_runs(runs, _SWEEP).savefig(scratch)
