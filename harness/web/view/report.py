"""`--html`: the viewer as one file, with the answers that its server would have given."""

import base64
import hashlib
import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, permutations, zip_longest
from pathlib import Path
from urllib.parse import parse_qsl

from harness.api.errors import HarnessError, UsageError
from harness.media.files import atomic_path
from harness.web.server import SHARED_FILES
from harness.web.view.app import PAGE_FILES, strict_json
from harness.web.view.index import Json
from harness.web.view.library import Library
from harness.web.view.overview import overview
from harness.web.view.pairs import Pairs
from harness.web.view.privacy import scrubber
from harness.web.view.sample import Sample
from harness.web.view.samples import filters, sample_list

MOST_SAMPLES = 25
"""Of each run and task."""
MOST_SAMPLE_BYTES = 10_000_000
MOST_MEDIA_BYTES = 15_000_000
MOST_COMPARED_RUNS = 6

logger = logging.getLogger(__name__)


def write_report(library: Library, path: Path) -> str:
    """Gives a sentence on what the report holds."""
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: Give --html the name of a file that ends in .html.")
    summary = overview(library)
    for problem in summary["problems"]:
        logger.warning("Left out: %s", problem)
    if not (runs := [run for run in summary["runs"] if run["is_current"]]):
        raise UsageError(f"{library.folder} holds no results. Give the --output_path of a run.")
    contents = _Contents(library)
    contents.gather(runs)
    total = sum(task["n"] + task["errors"] for run in runs for task in run["tasks"])
    statement = (
        f"It holds every score, and {len(contents.samples):,} of the {total:,} samples: at most {MOST_SAMPLES} for each "
        f"run and task, within {MOST_SAMPLE_BYTES // 10**6} MB of text and {MOST_MEDIA_BYTES // 10**6} MB of media."
    )
    # A problem names a file, whose folder may be named after a checkpoint's path.
    problems = [f"Results files that couldn't be read: {len(summary['problems'])}."] * bool(summary["problems"])
    answers = {
        "overview": summary | {"runs": runs, "problems": problems, "statement": statement},
        "lists": contents.lists,
        "samples": contents.samples,
        "comparisons": _comparisons(library, [run["id"] for run in runs[:MOST_COMPARED_RUNS]]),
    }
    data = scrubber([library.folder])(answers) | {"media": contents.media, "files": contents.files}
    with atomic_path(path) as scratch:
        scratch.write_text(_page(data), encoding="utf-8")
    return statement


class _Contents:
    """Runs and tasks take turns, so that each gets its share of the room."""

    def __init__(self, library: Library) -> None:
        self.lists: Json = {}
        self.samples: Json = {}
        self.media: dict[str, str] = {}
        """For each address, a key of `files`. Equal files are held once."""
        self.files: dict[str, str] = {}
        self._library = library
        self._text_room, self._media_room = MOST_SAMPLE_BYTES, MOST_MEDIA_BYTES

    def gather(self, runs: list[Json]) -> None:
        queues = [self._choose(run["id"], task["name"]) for run in runs for task in run["tasks"]]
        for sample in filter(None, chain.from_iterable(zip_longest(*queues))):
            try:
                self._add(sample)
            except HarnessError as error:
                logger.warning("Left out: %s", error)

    def _choose(self, run_id: str, task: str) -> list[Sample]:
        """The first of each kind in turn, so that a rare fault is among them."""
        try:
            run = self._library.run(run_id)
            self.lists[f"{run_id} {task}"] = {"counts": sample_list(run, task, "all", 1)["counts"], "docs": []}
        except UsageError as error:
            logger.warning("Left out: %s", error)
            return []
        kinds = [filter(keeps, run.entries(task)) for name, keeps in filters(run, task).items() if name != "all"]
        doc_ids = dict.fromkeys(entry.doc_id for turn in zip_longest(*kinds) for entry in turn if entry)
        return [Sample(run_id, run, task, doc_id) for doc_id in list(doc_ids)[:MOST_SAMPLES]]

    def _add(self, sample: Sample) -> None:
        described = sample.describe()
        if (size := len(strict_json(described))) > self._text_room:
            return
        self._text_room -= size
        self.samples[f"{sample.run_id} {sample.task} {sample.doc_id}"] = described
        self.lists[f"{sample.run_id} {sample.task}"]["docs"].append(sample.doc_id)
        for url in _addresses(described):
            if self._media_room > 0:
                self._add_medium(sample, url)

    def _add_medium(self, sample: Sample, url: str) -> None:
        query = dict(parse_qsl(url.partition("?")[2]))
        sheet = int(query["sheet"]) if "sheet" in query else None
        content, kind = sample.medium(int(query["request"]), int(query["part"]), sheet, None)
        if isinstance(content, Path) and content.stat().st_size > MOST_MEDIA_BYTES / 4:
            return  # Its frames say more for the room.
        content = content.read_bytes() if isinstance(content, Path) else content
        if (key := hashlib.sha256(content).hexdigest()[:16]) not in self.files:
            self._media_room -= len(address := _data_url(content, kind))
            if self._media_room < 0:
                return
            self.files[key] = address
        self.media[url] = key


def _addresses(sample: Json) -> Iterator[str]:
    parts = (part for request in sample["requests"] for message in request["messages"] for part in message["parts"])
    for part in (part for part in parts if part.get("url")):
        yield from (part["url"], *part.get("sheets", []))


def _comparisons(library: Library, run_ids: list[str]) -> Json:
    found, pairs = {}, Pairs()
    for a, b in permutations(run_ids, 2):
        with suppress(UsageError):  # They have nothing in common.
            runs = library.run(a), library.run(b)
            first = pairs.compare(*runs, None, 1)
            names = [each["name"] for each in first["differences"] if each["tasks"]]
            found[f"{a} {b}"] = first | {
                "by_task": {name: pairs.compare(*runs, name, 1)["differing"] for name in names}
            }
    return found


def _page(data: Json) -> str:
    """Modules can't be loaded from file://, so an import map gives each as a data URL."""
    files = {path.name: path for folder in (SHARED_FILES, PAGE_FILES) for path in folder.iterdir() if path.is_file()}
    sources = {name: path.read_text("utf-8") for name, path in files.items()}
    modules = {
        name: _data_url(re.sub(r'from "[./\w]*/([\w-]+\.js)"', r'from "\1"', text).encode(), "text/javascript")
        for name, text in sources.items()
        if name.endswith(".js")
    }
    import_map = json.dumps({"imports": modules})
    allowed = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src data: 'sha256-{allowed}'; style-src data:; img-src data:; media-src data:"
    kinds = {".css": "text/css", ".svg": "image/svg+xml"}

    def embed(found: re.Match[str]) -> str:
        return modules.get(found[1]) or _data_url(sources[found[1]].encode(), kinds[files[found[1]].suffix])

    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<script type="importmap">{import_map}</script>'
    page = re.sub(r'(?<=")(?:static|page)/([\w.-]+)(?=")', embed, sources["index.html"])
    text = strict_json(data).replace("<", r"\u003c")  # So that no reply can end the element.
    page = page.replace("<title>", f"{head}\n<title>")
    return page.replace("</body>", f'<script type="application/json" id="report">{text}</script>\n</body>')


def _data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
