"""`harness render`"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from harness import __version__
from harness.api.errors import UsageError
from harness.api.hashing import digest
from harness.api.paths import user_path
from harness.api.source import Doc, GeneratedSource
from harness.cli.flags import settings_from
from harness.media.bundle import Bundle, check_replaceable, entries_of, missing_from, write_folder, write_zip
from harness.media.cache import cache_path
from harness.run.task import Task, build_tasks
from harness.spec.fields import Fields

_EXAMPLE = "harness render --tasks vet_cup --set doc_source.objects=5 --output_path videos"


def command(flags: dict[str, Any]) -> int:
    """One task goes straight into the folder or zip. Several get a subfolder each."""
    if not {"tasks", "output_path"} <= flags.keys():
        raise UsageError(
            f"Name a task to start from with --tasks, and a folder or a .zip with --output_path:\n    {_EXAMPLE}"
        )
    settings = settings_from(flags)
    tasks = build_tasks(settings.select(), settings.overrides)
    sets = {task.name if len(tasks) > 1 else "": _MediaSet(task, settings["limit"]) for task in tasks}
    path = user_path(settings["output_path"])
    with _sole_writer(path):
        (_to_zip if path.suffix.lower() == ".zip" else _to_folder)(path, sets)
    return 0


class _MediaSet:
    """A task's documents, as the files that they are written to."""

    def __init__(self, task: Task, limit: float | None) -> None:
        if "doc_source" not in task.spec.data or not isinstance(source := task.source, GeneratedSource):
            problem = f"{task.name} reads existing files, so there is nothing to render. Try `harness show`."
            raise task.spec.error([], problem)
        if task.sampling.control or not task.has_media:
            problem = f"{task.name} withholds what the files would show. Render the task that it is a control for."
            raise task.spec.error([], problem)
        self.name, self._source = task.name, source
        self.docs = [source.doc(doc_id) for doc_id in task.doc_ids(limit)]
        self._owners = {name: doc for doc in self.docs for name in source.media_names(doc)}
        # A document doesn't depend on `count`, so a set can grow. It leaves out other settings, such as `quality`.
        settings = {"harness": __version__, **_without_defaults(task.spec.data["doc_source"], type(source))}
        recipe = settings | {"count": None}
        media = {name: digest(recipe, doc)[:16] for name, doc in self._owners.items()}
        fields = Fields(task.spec)
        questions = [fields.text(doc) if task.is_question else None for doc in self.docs]
        answered = [{**doc, "answer": _answer(fields, doc)} for doc in self.docs] if task.is_question else self.docs
        self.bundle = Bundle(settings, media, source.metadata_files(answered, questions))

    def check_renderer(self, names: Iterable[str]) -> None:
        self._source.check_renderer([self._owners[name] for name in names])

    def make(self, name: str) -> Path:
        return self._source.locate(self._owners[name], name)

    def with_progress(self, names: Sequence[str]) -> Iterator[str]:
        total = len(self._owners)
        yield from tqdm(names, self.name, total=total, initial=total - len(names), unit="file")


def _to_folder(root: Path, sets: dict[str, _MediaSet]) -> None:
    if root.is_file():
        raise UsageError(f"{root} is a file. Give --output_path a folder, or a name that ends in .zip.")
    missing = {place: missing_from(root / place, each.bundle) for place, each in sets.items()}
    for place, each in sets.items():
        each.check_renderer(missing[place])
    for place, each in sets.items():
        write_folder(root / place, each.bundle, each.with_progress(missing[place]), each.make)
        kept = len(each.bundle.media) - len(missing[place])
        note = f" ({kept} of their files were there already)" if kept else ""
        print(f"{each.name}: wrote {len(each.docs)} documents to {root / place}{note}")


def _to_zip(path: Path, sets: dict[str, _MediaSet]) -> None:
    """The media are made first, into the cache, from which an interrupted export resumes."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Give the zip another name with --output_path.")
    check_replaceable(path)
    for each in sets.values():
        each.check_renderer(each.bundle.media)
    path.parent.mkdir(parents=True, exist_ok=True)
    entries = {
        Path(place, name).as_posix(): content
        for place, each in sets.items()
        for name, content in entries_of(each.bundle, each.with_progress(list(each.bundle.media)), each.make).items()
    }
    write_zip(path, entries)
    for each in sets.values():
        print(f"{each.name}: wrote {len(each.docs)} documents to {path}")


def _without_defaults(settings: Mapping[str, Any], cls: type) -> dict[str, Any]:
    """To state a default is not to ask for another set."""
    defaults = {name: each.default for name, each in signature(cls).parameters.items()}
    return {
        key: value
        for key, value in settings.items()
        if defaults.get(key) not in (value, tuple(value) if isinstance(value, list) else value)
    }


def _answer(fields: Fields, doc: Doc) -> str:
    """The task's own, since it may ask something other than what the source's answer is to."""
    choices = fields.choices(doc)
    return ascii_uppercase[fields.target_indices(doc, choices)[0]] if choices else fields.targets(doc)[0]


@contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    try:
        lock = FileLock(cache_path("locks", str(path.resolve()), ".lock")).acquire(blocking=False)
    except Timeout as error:
        raise UsageError(f"Another `harness render` is writing to {path}. Let it finish, or stop it.") from error
    with lock:
        yield
