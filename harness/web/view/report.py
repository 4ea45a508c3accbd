"""`harness view --html`: the viewer as one file, with the answers that its server would have given."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, combinations, islice, zip_longest
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import parse_qsl

from harness.media.cache import cache_root
from harness.utils.errors import HarnessError, UsageError
from harness.utils.files import atomic_path
from harness.utils.redaction import HIDDEN, Secrets
from harness.web.page import data_url
from harness.web.view.app import strict_json
from harness.web.view.benchmarks import viewer_page
from harness.web.view.comparisons import ComparisonDetail, Comparisons, DifferingSamples
from harness.web.view.grid import Grids
from harness.web.view.library import Library
from harness.web.view.overview import RunOverview, overview
from harness.web.view.samples import OpenSample, sample_filters, sample_list

MOST_SAMPLES = 25
"""Of each run and task."""
MOST_TEXT_BYTES = 10_000_000
MOST_MEDIA_BYTES = 15_000_000
MOST_PAIRS = 28

_MESSAGE_KEYS = ("error", "problem", "warnings")
_NAME_KEYS = ("label", "judge", "notes")
"""These may name a model by its path."""
_MODEL_KEYS = ("config", "configs", "model_identity", "other_models")
_ADDRESS = re.compile(
    r"""\b[a-z][a-z0-9+]{1,9}://[^\s"'<>]+
    | (?:\b\d{1,3}(?:\.\d{1,3}){3}\b | \[[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*\]) (?::\d+)?
    | (?<![\w.\[-]) [a-z][\w.-]* (?<!\.csv)(?<!\.json)(?<!\.jsonl)(?<!\.yaml)(?<!\.py) :\d{2,5}\b
    | \bhost='[^']*',\ port=\d+""",
    re.IGNORECASE | re.VERBOSE,
)
_HOST = re.compile(r"""https?://(?:[^/\s"]*@)?([\w.-]+)""")
_FOLDERS = re.compile(
    r"""(?<![^\s"'(\[=,:])
    (?P<folders> (?P<root> ~/ | /[^\W\d][\w.@+-]*/ ) (?:[\w.@+-]+/)* | [A-Za-z]:\\(?:[^\\\n"']+\\)+ )
    (?= (?P<name> [\w.@+-]* ) )""",
    re.VERBOSE,
)
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{0,10}\.?")
_HOME_ROOTS = ("~/", "/home/", "/Users/")
_SHORTENED = "\N{HORIZONTAL ELLIPSIS}/"

logger = logging.getLogger(__name__)


def write_report(library: Library, path: Path) -> str:
    """Write the report of a folder's runs to `path`, and return a sentence on what it holds."""
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: Give --html the name of a file that ends in .html.")
    summary = overview(library.find_runs())
    for problem in summary["problems"]:
        logger.warning("Left out: %s", problem)
    runs = [run for run in summary["runs"] if run["is_current"]]
    if not (runs or summary["tournaments"] or summary["thresholds"]):
        raise UsageError(f"{library.folder} holds no results. Give the --output_path of a run.")
    contents = _Contents(library)
    contents.gather(runs)
    total = sum(task["n"] + task["errors"] for run in runs for task in run["tasks"])
    statement = (
        f"It holds every score, and {len(contents.samples):,} of the {total:,} samples: "
        f"at most {MOST_SAMPLES} for each run and task, and those that Compare lists, "
        f"within {MOST_TEXT_BYTES / 1e6:g} MB of text and {MOST_MEDIA_BYTES / 1e6:g} MB of media."
    )
    # A problem names a file, whose folder may be named after a checkpoint's path.
    problems = [f"Results files that couldn't be read: {len(summary['problems'])}."] * bool(summary["problems"])
    # Most former ids are digests of the folders above this one.
    listed = [{**run, "former_ids": run["former_ids"][:1]} for run in runs]
    answers = {
        "overview": {**summary, "runs": listed, "unranked_runs": [], "problems": problems, "statement": statement},
        "grid": Grids(library).describe([board["name"] for board in summary["boards"]]),
        "lists": contents.lists,
        "samples": contents.samples,
        "comparisons": contents.comparisons,
    }
    # As stored, since the errors in old samples may echo the secrets that opening a run hides.
    stored = [json.loads(library.run(run["id"]).path.read_bytes()) for run in runs]
    stored += [json.loads(path.read_bytes()) for path in library.find_runs().unranked]
    scrub = scrubber([library.folder], stored)
    data = scrub(answers) | {"media": contents.media, "files": contents.files}
    text = strict_json(data).replace("<", r"\u003c")  # So that no reply can end the element.
    element = f'<script type="application/json" id="report">{text}</script>'
    with atomic_path(path) as scratch:
        scratch.write_text(viewer_page().as_single_file().replace("</body>", f"{element}\n</body>"), encoding="utf-8")
    return statement


def scrubber(folders: Iterable[Path], results: Iterable[Mapping[str, Any]] = ()) -> Callable[[Any], Any]:
    """A function that takes private facts out of JSON about the runs with these `results`, so that it can be shared.

    Absolute paths keep only their last name. Within a prompt or a reply, where "5 mg /kg/day" is no path, one must end
    in a file's name, or start as a home folder or one of the runs' own paths does. Secrets are hidden, and so are the
    addresses in error messages.
    """
    known = {str(folder.absolute()) for folder in (*folders, Path.cwd(), Path.home(), cache_root())}
    # These may hold spaces, at which the general pattern would stop.
    own = sorted((re.escape(folder + os.sep) for folder in known if len(Path(folder).parts) > 1), key=len, reverse=True)
    own_folders = re.compile(rf"(?<![\w.])(?:{'|'.join(own) or '(?!)'})(?:[\w.@+-]+/)*")
    settings = [{key: run.get(key) for key in _MODEL_KEYS} for run in results]
    secrets = Secrets(settings)
    hosts = set(_HOST.findall(json.dumps([(run["model_identity"], run["other_models"]) for run in settings])))
    own_hosts = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, hosts)) or '(?!)'})(?::\d+)?(?!\.?[\w-])", re.I)
    used = _FOLDERS.finditer(json.dumps([settings, [f"{folder}/" for folder in known]], ensure_ascii=False))
    roots = {*_HOME_ROOTS, *(path["root"] for path in used)}
    labels: dict[str, dict[str, int]] = {}

    def shorten(key: str, path: re.Match[str]) -> str:
        is_whole = path["folders"] + path["name"] == path.string
        is_path = key in (*_MESSAGE_KEYS, *_NAME_KEYS) or is_whole or path["root"] in (None, *roots)
        return _SHORTENED if is_path or _FILE_NAME.fullmatch(path["name"]) else path[0]

    def scrub(content: Any, key: str = "") -> Any:
        if isinstance(content, Mapping):
            return {scrub(name): scrub(value, name) for name, value in content.items()}
        if isinstance(content, list | tuple):
            return [scrub(item, key) for item in content]
        if not isinstance(content, str):
            return content
        content = secrets.hide_in_text(content)
        if key in _MESSAGE_KEYS:  # It may name a private server.
            content = own_hosts.sub(HIDDEN, secrets.hide_in_error(_ADDRESS.sub(HIDDEN, content)))
        clean = _FOLDERS.sub(partial(shorten, key), own_folders.sub(_SHORTENED, content))
        if key == "label":  # Two checkpoints may both be called `final`.
            originals = labels.setdefault(clean, {})
            if (number := originals.setdefault(content, len(originals) + 1)) > 1:
                return f"{clean} ({number})"
        return clean

    return scrub


class _ReportedList(TypedDict):
    """A task's list of samples. `docs` are those that the report holds."""

    counts: dict[str, int]
    is_fraction: bool
    docs: list[int]


class _ReportedComparison(ComparisonDetail):
    """A comparison, with the first page of differing samples for each task."""

    by_task: dict[str, DifferingSamples]


class _Contents:
    """The samples, comparisons and media that fit in a report. Runs and tasks take turns, so each gets its share."""

    def __init__(self, library: Library) -> None:
        self.lists: dict[str, _ReportedList] = {}
        self.samples: dict[str, Mapping[str, object]] = {}
        self.comparisons: dict[str, _ReportedComparison] = {}
        self.media: dict[str, str] = {}
        """For each address, a key of `files`. Equal files are held once."""
        self.files: dict[str, str] = {}
        self._library = library
        self._text_room, self._media_room = MOST_TEXT_BYTES, MOST_MEDIA_BYTES

    def gather(self, runs: list[RunOverview]) -> None:
        tasks = {run["id"]: {task["name"] for task in run["tasks"]} for run in runs}
        for a, b in islice(((a, b) for a, b in combinations(tasks, 2) if tasks[a] & tasks[b]), MOST_PAIRS):
            self._compare(a, b)
            self._compare(b, a)
        queues = [self._choose(run["id"], task["name"]) for run in runs for task in run["tasks"]]
        pages = [
            (key.split(), page)
            for key, comparison in self.comparisons.items()
            for page in comparison["by_task"].values()
        ]
        queues += [self._sides(run_ids, page) for run_ids, page in pages]
        for sample in filter(None, chain.from_iterable(zip_longest(*queues))):
            try:
                self._add(sample)
            except HarnessError as error:
                logger.warning("Left out: %s", error)

    def _sides(self, run_ids: Sequence[str], page: DifferingSamples) -> list[OpenSample]:
        """Both samples of each pair that a comparison lists."""
        return [
            OpenSample(run_id, self._library.run(run_id), task, side["doc"])
            for row in page["rows"]
            for run_id, task, side in zip(run_ids, page["tasks"], (row["a"], row["b"]), strict=True)
        ]

    def _compare(self, a: str, b: str) -> None:
        """Comparisons leave about two thirds of the room to the samples."""
        if self._text_room > MOST_TEXT_BYTES * 2 / 3:
            with suppress(UsageError):  # They have no scored document in common.
                comparisons, runs = Comparisons(), (self._library.run(a), self._library.run(b))
                tasks = [difference.name for difference in comparisons.get(*runs).differences if difference.tasks]
                by_task = {task: comparisons.describe(*runs, task, page=1)["differing"] for task in tasks}
                found: _ReportedComparison = {**comparisons.describe(*runs, None, page=1), "by_task": by_task}
                if self._fits(found):
                    self.comparisons[f"{a} {b}"] = found

    def _fits(self, content: object) -> bool:
        """Whether there is room for this text. If so, the room is taken."""
        if fits := (size := len(strict_json(content))) <= self._text_room:
            self._text_room -= size
        return fits

    def _choose(self, run_id: str, task: str) -> list[OpenSample]:
        """Choose a task's samples from each filter in turn, so that a rare fault is among them."""
        try:
            run = self._library.run(run_id)
            listed = sample_list(run, task, "all", 1)
        except UsageError as error:
            logger.warning("Left out: %s", error)
            return []
        self.lists[f"{run_id} {task}"] = {"counts": listed["counts"], "is_fraction": listed["is_fraction"], "docs": []}
        kinds = [filter(keeps, run.entries(task)) for name, keeps in sample_filters(run, task).items() if name != "all"]
        # The samples of a task without targets are neither right nor wrong.
        kinds.append(filter(lambda entry: entry.score is None and not entry.has_failed, run.entries(task)))
        doc_ids = dict.fromkeys(entry.doc_id for turn in zip_longest(*kinds) for entry in turn if entry)
        return [OpenSample(run_id, run, task, doc_id) for doc_id in list(doc_ids)[:MOST_SAMPLES]]

    def _add(self, sample: OpenSample) -> None:
        key = f"{sample.run_id} {sample.task} {sample.doc_id}"
        if key in self.samples or not self._fits(described := sample.describe()):
            return
        self.samples[key] = described
        self.lists[f"{sample.run_id} {sample.task}"]["docs"].append(sample.doc_id)
        # A long game must not take all the room.
        floor = max(self._media_room - MOST_MEDIA_BYTES // 10, 0)
        for url in sample.urls():
            if self._media_room > floor:
                self._add_medium(sample, url)

    def _add_medium(self, sample: OpenSample, url: str) -> None:
        query = dict(parse_qsl(url.partition("?")[2]))
        sheet = int(query["sheet"]) if "sheet" in query else None
        content, kind = (
            sample.animation(int(query["number"]))
            if "number" in query
            else sample.medium(int(query["request"]), int(query["part"]), sheet, None)
        )
        if isinstance(content, Path) and content.stat().st_size > MOST_MEDIA_BYTES / 4:
            return  # The sheets of its frames show more in less room.
        content = content.read_bytes() if isinstance(content, Path) else content
        if (key := hashlib.sha256(content).hexdigest()[:16]) not in self.files:
            self._media_room -= len(address := data_url(content, kind))
            if self._media_room < 0:
                return
            self.files[key] = address
        self.media[url] = key
