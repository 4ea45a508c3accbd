"""The base class of a task's documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from harness.utils.errors import SampleError

if TYPE_CHECKING:
    from harness.api.environment import Environment

Doc = Mapping[str, Any]
"""A document: one item of a task, such as a row of a table or a puzzle, as JSON-like data."""


@dataclass(frozen=True)
class Finding:
    """The result of `Source.check` for one document."""

    figures: Mapping[str, str] = field(default_factory=dict)
    """Its row in the table that `harness validate` prints, by column. Empty for no row."""
    faults: Sequence[str] = ()
    """Each names the file and the fix. Any fault fails the validation."""


@dataclass(frozen=True, kw_only=True)
class RendererVersion:
    """The version of the code that draws a source's media."""

    current: int
    """Raise it whenever the pixels change."""
    first: int = 1
    """The version that drew any folder whose manifest names none."""


# It stays a Protocol, since other packages' protocols may extend it.
class Source(Protocol):
    """The base class of sources: documents by index. Define `__len__` and `doc`. The rest is optional.

    A registered source is built as `cls(folder, **settings)`, where relative paths start at `folder`. Building one
    renders nothing, and a document depends only on the settings and its index.
    """

    needs_outside_data: ClassVar[bool] = False
    """Whether the data must be downloaded or supplied. If so, `harness validate` opens it only for a named task."""
    is_seeded: ClassVar[bool] = False
    """Whether the documents are drawn from a whole number, the setting `seed`. If so, each replicate changes it."""
    path_key: ClassVar[str] = "path"
    """The setting that holds a path. `folder` is that of the file which sets it, or the current one for `--set`."""
    generates_media: bool = False
    """Whether `locate` makes the media. If so, `harness render` can write them out, and validation skips them."""
    has_animations: bool = False
    """Whether a run saves each game as a folder, with its pictures, its replies and its `animations`."""
    disjoint_split: str | None = None
    """With `is_seeded`: its setting `split`, if no two splits share a problem. Training then draws from `train`."""
    training_warning: ClassVar[str | None] = None
    """With `is_seeded`: what the documents of other seeds still give away about the evaluation."""

    def __len__(self) -> int:
        raise NotImplementedError

    def doc(self, index: int) -> Doc:
        """A document, as JSON-like data."""
        raise NotImplementedError

    def problem_identity(self, doc: Doc) -> Doc:
        """The part of a document that makes it the same problem as another. Training leaves out the evaluated ones."""
        return doc

    def locate(self, doc: Doc, value: Any) -> Path:
        """The media file that a value of `doc` stands for, made now if it is generated and not yet cached.

        A class that a task names with `!function` may also give a Pillow image or a NumPy array.
        """
        raise SampleError(f"This doc_source has no media, so it can't find {value!r}. Define `locate` in its class.")

    def check(self, index: int, new_environment: Callable[[], "Environment"]) -> Finding:
        """Checks of a document that are too slow for every run. Only `harness validate` calls it.

        `new_environment` builds the task's environment, with real media.
        """
        return Finding()

    def check_renderer(self, docs: Sequence[Doc]) -> None:
        """With `generates_media`: raise `UsageError` if media of `docs` are missing and can't be made here."""
        return

    def renderer_version(self) -> RendererVersion | None:
        """With `generates_media`: the version of the drawing code, or None if it has none.

        `harness render` records it in the manifest, and refuses to add to a folder that another version drew.
        """
        return None

    def media_names(self, doc: Doc) -> Sequence[str]:
        """With `generates_media`: the file names of a document's media. `locate` takes each of them."""
        return ()

    def metadata_files(self, docs: Sequence[Doc], questions: Sequence[str | None]) -> Mapping[str, Any]:
        """With `generates_media`: the JSON files that go beside the media, by name.

        `questions` has the text of each document's question, or None if the task has an environment.
        """
        return {}

    def animations(self, doc: Doc, details: Mapping[str, Any]) -> Mapping[str, Path]:
        """With `has_animations`: the videos of a finished episode, by file name.

        `details` are those of its outcome. An episode is saved only if they have `moves`, where `moves[step][seat]`
        is the action played, and its seats are named "0", "1" and so on.
        """
        return {}
