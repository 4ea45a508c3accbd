"""A generated task as a set of files: its media, the JSON that describes them, and a manifest.

`harness render` writes such a set, and a suite's pages may offer one as a zip.
"""

from collections.abc import Iterable, Mapping
from inspect import signature
from pathlib import Path
from string import ascii_uppercase
from typing import TypedDict
from zipfile import ZipFile, ZipInfo

from harness import __version__
from harness.api.source import Doc
from harness.config.fields import Fields
from harness.task.task import Task
from harness.utils.files import atomic_path, json_bytes
from harness.utils.hashing import digest

MANIFEST = "manifest.json"

_UNIX, _READABLE_FILE = 3, 0o100644


class Manifest(TypedDict):
    """The content of `manifest.json`, which lets a later command resume or extend the set."""

    settings: Mapping[str, object]
    """What the set was made from, for whoever finds it later."""
    files: Mapping[str, str]
    """By file name: a digest of all that decides a medium's content, or "metadata" for a JSON file."""


class MediaSet:
    """The files for a task's documents. Building the set renders nothing: `make` does that, one file at a time.

    `media` has a digest for the name of each picture or video, and `metadata` has the content of each JSON file.
    """

    def __init__(self, task: Task, limit: float | None) -> None:
        if task.source_type is None or not (source := task.source).generates_media:
            raise task.spec.error([], _why_nothing_to_render(task))
        if task.sampling.control or not task.has_media:
            problem = f"{task.name} is a control that hides or alters its media. Render the original task instead."
            raise task.spec.error([], problem)
        self.name, self._source = task.name, source
        self.docs = [source.doc(doc_id) for doc_id in task.doc_ids(limit)]
        self._doc_of_medium = {name: doc for doc in self.docs for name in source.media_names(doc)}
        settings = {"harness": __version__, **_without_defaults(task.spec.data["doc_source"], task.source_type)}
        # The digests need the settings that no document shows, such as `quality`. Without `count`, a set can grow.
        recipe = settings | {"count": None}
        if version := source.renderer_version():
            settings["renderer"] = version.current
            if version.current != version.first:  # The digests of the first sets hold no version, and must still match.
                recipe["renderer"] = version.current
        self.settings = settings
        self.media = {name: digest(recipe, doc)[:16] for name, doc in self._doc_of_medium.items()}
        fields = Fields(task.config)
        questions = [fields.text(doc) if task.is_question else None for doc in self.docs]
        answered = [{**doc, "answer": _answer(fields, doc)} for doc in self.docs] if task.is_question else self.docs
        self.metadata = source.metadata_files(answered, questions)

    @property
    def manifest(self) -> Manifest:
        return {"settings": self.settings, "files": {**self.media, **dict.fromkeys(self.metadata, "metadata")}}

    def check_renderer(self, names: Iterable[str]) -> None:
        """Raise `UsageError` if these media are not cached and can't be made on this machine."""
        self._source.check_renderer([self._doc_of_medium[name] for name in names])

    def make(self, name: str) -> Path:
        """The cached file for a medium, rendered now if it is missing."""
        return self._source.locate(self._doc_of_medium[name], name)

    def zip_entries(self, names: Iterable[str]) -> dict[str, Path | bytes]:
        """The manifest, the metadata and the media called `names`, which are made now, as entries for `write_zip`."""
        described = {MANIFEST: self.manifest, **self.metadata}
        texts = {name: json_bytes(content, indent=2) + b"\n" for name, content in described.items()}
        return {**texts, **{name: self.make(name) for name in names}}


def write_zip(path: Path, entries: Mapping[str, Path | bytes]) -> None:
    """Write a zip whose bytes depend only on `entries`. It has no dates, and media need no further compression."""
    with atomic_path(path) as scratch, ZipFile(scratch, "w") as archive:
        for name, content in entries.items():
            entry = ZipInfo(name)
            entry.create_system, entry.external_attr = _UNIX, _READABLE_FILE << 16
            archive.writestr(entry, content.read_bytes() if isinstance(content, Path) else content)


def _why_nothing_to_render(task: Task) -> str:
    if not task.has_media:
        return f"{task.name} shows no picture or video, so there is nothing to render."
    if task.source_type is None or task.source_type.needs_outside_data:
        return f"{task.name} reads existing files, so there is nothing to render. Try `harness show`."
    return (
        f"{task.name} gets its media as it is played, so there is nothing to render beforehand. `harness show` gives "
        "the paths of its first pictures, and `harness export --format sft` writes whole episodes with theirs."
    )


def _without_defaults(settings: Mapping[str, object], cls: type) -> dict[str, object]:
    """A setting that is stated with its default value asks for the same set as one that is left out."""
    defaults = {name: parameter.default for name, parameter in signature(cls).parameters.items()}
    return {
        key: value
        for key, value in settings.items()
        if defaults.get(key) not in (value, tuple(value) if isinstance(value, list) else value)
    }


def _answer(fields: Fields, doc: Doc) -> str:
    """The task's own answer, since it may ask another question than the one that the source's `answer` is for."""
    choices = fields.choices(doc)
    return ascii_uppercase[fields.target_indices(doc, choices)[0]] if choices else fields.targets(doc)[0]
