"""Opening the files of a finished run."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.run.results import FORMAT_VERSION
from harness.spec.located import Located, Place
from harness.spec.schema import check_schema

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d+")


@dataclass(frozen=True)
class SavedRun:
    path: Path
    results: dict[str, Any]

    @classmethod
    def open(cls, path: Path) -> "SavedRun":
        """A results file, or the newest in a model's folder."""
        if path.is_dir():
            found = sorted((_time(each), each) for each in path.rglob("*.json") if _time(each))
            folders = sorted({str(each.parent) for _, each in found})
            if len(folders) != 1:
                choices = f"Choose one of {', '.join(folders)}." if folders else "Give the --output_path of a run."
                raise UsageError(f"{path} holds the results of {len(folders)} models. {choices}")
            path = found[-1][1]
        results = _parse(_read(path), Place(path))
        if "format_version" not in results:
            raise UsageError(f"{path}: Not a results file of harness. Give one named results_<time>.json.")
        check_schema(Located(results, {(): Place(path)}), "results")
        return cls(path, results)

    def scored_lines(self, task: str, pipeline: str) -> dict[int, dict[str, Any]]:
        """The lines of the task's samples file that have a score through this filter, by document."""
        path = self.path.with_name(f"samples_{task}_{_time(self.path)}.jsonl")
        lines = {}
        for number, text in enumerate(_read(path).split("\n"), start=1):
            if text.strip():
                line = _parse(text, place := Place(path, number))
                check_schema(Located(line, {(): place}), "sample")
                if line["filter"] == pipeline and line["error"] is None:
                    lines[line["doc_id"]] = line
        if len(lines) != (expected := self.results["summary"][task]["n"]):
            raise UsageError(f"{path} has {len(lines)} scored samples, but the run had {expected}. Restore the file.")
        return lines


def _time(path: Path) -> str:
    found = _TIME.search(path.name)
    return found[0] if found else ""


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "not UTF-8"
        raise UsageError(f"{path}: Can't read it: {reason}. Keep a run's files together, under their names.") from error


def _parse(text: str, place: Place) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place}: Not valid JSON: {error}. Restore the file.") from error
    if not isinstance(content, dict):
        raise UsageError(f"{place}: Not a file that harness wrote.")
    if isinstance(content.get("format_version"), int) and content["format_version"] > FORMAT_VERSION:
        raise UsageError(f"{place}: A newer harness wrote this. Upgrade to open it.")
    return content
