"""`harness score`: scoring the saved replies of a run again, or those in other tools' result files."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harness.api.analysis import Analysis
from harness.api.environment import Turn
from harness.api.messages import Message, Text
from harness.api.records import Provenance, SampleRecord, metric_values
from harness.api.registry import ANALYSES, RESULT_READERS
from harness.api.result_reader import ResultFile, ResultReader
from harness.cli.console import screen
from harness.cli.printing import print_run
from harness.config.arguments import parse_assignments
from harness.config.catalog import Catalog
from harness.config.flags import Flags
from harness.config.judge import JUDGE
from harness.config.node import ConfigNode, Place, listed
from harness.config.overrides import DEFAULT_PROMPT
from harness.config.run import KeyValues
from harness.config.selection import Group
from harness.results.output import Output
from harness.results.samples import Samples
from harness.results.saved import is_run_file, newest_runs
from harness.results.tables import markdown_table, printable
from harness.run.evaluate import save
from harness.run.rescoring import Rescoring, SavedEpisode, SavedEpisodes, SavedRequest, SavedTask, saved_rescoring
from harness.run.signals import interrupting_signals
from harness.utils.errors import UsageError
from harness.utils.files import user_path

_SHOWN_CHARACTERS = 60
_MOST_FAILURES_SHOWN = 5

logger = logging.getLogger(__name__)


def command(flags: Flags) -> int:
    """Score each run in the files, and save and print its results. The status is 1 if any is incomplete."""
    assignments = parse_assignments(flags.get("set", []))
    status, budget = 0, flags.get("max_cost")
    for number, rescoring in enumerate(_read([*map(user_path, flags["files"])], assignments)):
        output_path = flags.get("output_path", "results")
        with interrupting_signals():
            results, samples = rescoring.score(
                assignments, Output.at(output_path, rescoring.model_name).journal, budget
            )
        budget = budget and budget - (results["spent"] or 0)
        save(Output.prepare(output_path, rescoring.model_name), results, samples)
        title = f"{rescoring.model_name}, from {', '.join(rescoring.files)}"
        print("\n" * bool(number), end="")
        print_run(results, title, details=flags.get("details", False))
        if flags.get("details"):
            print(f"\n{_details(samples)}", flush=True)
        for failure in [] if screen() else results["failures"][:_MOST_FAILURES_SHOWN]:  # The summary has the causes.
            logger.error("%s, document %d: %s", failure["task"], failure["doc_id"], printable(failure["error"])[:200])
        if any(summary["incomplete"] for summary in results["summary"].values()):
            logger.error("The scores are incomplete: a request that failed, or was never sent, is not scored.")
            status = 1
    return status


class _ImportedTask(NamedTuple):
    """The task in another tool's result file."""

    reader_name: str
    model_name: str
    task: SavedTask


def _read(paths: Sequence[Path], assignments: KeyValues) -> list[Rescoring]:
    """A folder stands for the other tools' files under it or, if it has none, for each model's newest run."""
    readers: dict[str, ResultReader] = {name: RESULT_READERS.get(name)() for name in RESULT_READERS.names()}
    runs, imported = [], []
    for path in dict.fromkeys(paths):
        if path.is_dir():
            if found := _import_folder(path, readers, assignments):
                imported += found
            elif newest := newest_runs(path):
                runs += newest
            else:
                folders = ["the --output_path of a run", *(reader.folder_description for reader in readers.values())]
                raise UsageError(f"{path} holds no results. Give {', or '.join(filter(None, folders))}.")
        elif not path.exists():
            raise UsageError(f"{path}: No such file or folder. Check the path.")
        elif is_run_file(path):
            runs.append(path)
        elif task := _import_file(path, readers, assignments):
            imported.append(task)
        else:
            kinds = [*(reader.description for reader in readers.values()), "a results or samples file of harness"]
            raise UsageError(f"{path}: Expected {', or '.join(kinds)}, under its original file name.")
    return [saved_rescoring(path, assignments) for path in runs] + (_as_runs(imported) if imported else [])


def _import_folder(folder: Path, readers: Mapping[str, ResultReader], assignments: KeyValues) -> list[_ImportedTask]:
    readers_of: dict[Path, dict[str, ResultReader]] = {}
    for name, reader in readers.items():
        for path in folder.rglob(reader.pattern):
            if not is_run_file(path) and not path.name.startswith("."):
                readers_of.setdefault(path, {})[name] = reader
    return [task for path in sorted(readers_of) if (task := _import_file(path, readers_of[path], assignments))]


def _import_file(path: Path, readers: Mapping[str, ResultReader], assignments: KeyValues) -> _ImportedTask | None:
    """Use the first reader that takes the file. What is a damaged file to one reader may be another's own format."""
    errors = []
    for name, reader in readers.items():
        settings = {key: value for key, value in assignments.items() if key in reader.setting_names}
        try:
            file = reader.read(path, settings)
        except UsageError as error:
            errors.append(error)
            continue
        if file is not None:
            changes = {key: value for key, value in assignments.items() if key not in settings}
            return _ImportedTask(name, file.model_name, _saved_task(path, file, changes))
    if len(errors) > 1:
        raise UsageError("\n".join(dict.fromkeys(map(str, errors))))
    if errors:
        raise errors[0]
    return None


def _saved_task(path: Path, file: ResultFile, assignments: KeyValues) -> SavedTask:
    """A question task whose documents and replies are those of the file."""
    turn = Turn(messages=())
    place = turn.seat, turn.step, turn.branch, turn.retry, turn.repeat
    episodes = {
        doc_id: SavedEpisode(doc, {place: SavedRequest((Message("user", (Text(doc["question"]),)),), reply)})
        for doc_id, (doc, reply) in file.answers.items()
    }
    spec = {
        "task": file.task,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(path)}},
        "test_split": "test",
        "doc_to_text": "question",
        **file.config,
    }
    source = SavedEpisodes(path, episodes, len(episodes))
    return SavedTask(ConfigNode(spec, {(): Place(path)}), assignments, source, file.prompt or DEFAULT_PROMPT)


def _as_runs(imported: Sequence[_ImportedTask]) -> list[Rescoring]:
    """One run for each tool and model. A second file of the same task starts another run."""
    runs: list[tuple[str, str, dict[str, SavedTask]]] = []
    for reader_name, model_name, task in imported:
        of_model = (tasks for reader, model, tasks in runs if (reader, model) == (reader_name, model_name))
        if (run := next((tasks for tasks in of_model if task.name not in tasks), None)) is None:
            runs.append((reader_name, model_name, run := {}))
        run[task.name] = task
    catalog = Catalog.load()
    return [
        Rescoring(model, [*tasks.values()], _whole_groups(catalog, tasks), _provenance(reader))
        for reader, model, tasks in runs
    ]


def _whole_groups(catalog: Catalog, tasks: Mapping[str, SavedTask]) -> dict[str, Group]:
    """The shipped groups whose members are all among `tasks`."""
    members = {name: tuple(listed(spec.data["task"])) for name, spec in catalog.groups.items()}
    return {
        name: Group(name, catalog.groups[name], own, own)
        for name, own in members.items()
        if all(isinstance(member, str) and member in tasks for member in own)
    }


def _provenance(reader_name: str) -> Provenance:
    """Nothing is known of how another tool got its replies."""
    return {
        "config": {"seed": 0, "limit": None},
        "model_source": reader_name,
        "model_identity": {},
        "packages": {},
        "total_evaluation_time_seconds": "N/A",
    }


def _details(samples: Samples) -> str:
    """The table of `--details`: a row for each episode, as scored by its task's first filter."""
    shown = [
        (task, sample) for task, lines in samples.items() for sample in lines if sample["filter"] == lines[0]["filter"]
    ]
    # The columns of built-in analyses are always there, so that every run gives the same table.
    names = dict.fromkeys([*ANALYSES.built_in, *(name for _, sample in shown for name in sample.get("analyses", {}))])
    analyses = {name: analysis for name in names if (analysis := ANALYSES.get(name)()).details_column}
    added = [analysis.details_column for analysis in analyses.values()]
    header = ["Task", "Id", "Item", "Target", "Answer", "Verdict", *added, "End of the reply"]
    rows = [[printable(cell) for cell in (task, *_cells(sample, analyses))] for task, sample in shown]
    return markdown_table(header, rows, left_aligned=len(header))


def _cells(sample: SampleRecord, analyses: Mapping[str, Analysis[Any, Any]]) -> list[str]:
    item = [str(sample["doc_id"]), str(sample["doc"].get("video", ""))]
    if sample["error"] is not None:
        return [*item, "", "", "failed", *[""] * len(analyses), sample["error"][:_SHOWN_CHARACTERS]]
    score = next(iter(metric_values(sample).values()), None)
    # A metric such as BLEU has no score for one document.
    grade = [{0.0: "wrong", 1.0: "right"}.get(score, f"{score:.3g}")] if isinstance(score, int | float) else []
    faults = sorted({request["verdict"] for request in sample["requests"] if request["verdict"]} - {"ok"})
    answer = "".join(map(str, sample["filtered_resps"]))[-_SHOWN_CHARACTERS:]
    findings = sample.get("analyses", {})
    added = [analysis.details_cell(findings[name]) if name in findings else "" for name, analysis in analyses.items()]
    own = [request for request in sample["requests"] if request.get("model") != JUDGE]
    reply = (own or sample["requests"])[-1]["reply"]
    ending = reply["text"].strip()[-_SHOWN_CHARACTERS:] if reply else ""
    return [*item, sample["target"][:_SHOWN_CHARACTERS], answer, ", ".join([*grade, *faults]), *added, ending]
