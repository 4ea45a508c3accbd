"""The protocol of a task's documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from harness.api.environment import Environment

Doc = Mapping[str, Any]


class Source(Protocol):
    """Documents by index. Each depends on the source's parameters and its index alone.

    A registered source is built as `cls(folder, **parameters)`, where relative paths start at `folder`. Building one
    renders nothing.
    """

    def __len__(self) -> int: ...

    def doc(self, index: int) -> Doc:
        """A document, as JSON-like data."""

    def locate(self, doc: Doc, value: Any) -> Path:
        """The media file that a value of `doc` stands for, made now if it is generated and not yet cached."""


@runtime_checkable
class GeneratedSource(Source, Protocol):
    """A source that makes its own media, which `harness render` can write out."""

    def check_renderer(self, docs: Sequence[Doc]) -> None:
        """Raise `UsageError`, with the cure, if media of `docs` are missing and can't be made on this machine."""

    def media_names(self, doc: Doc) -> Sequence[str]:
        """The file names of a document's media. `locate` takes each of them."""

    def metadata_files(self, docs: Sequence[Doc], questions: Sequence[str | None]) -> Mapping[str, Any]:
        """The JSON files that go beside the media, by name. `questions` are None for a stateful task."""


@dataclass(frozen=True)
class Finding:
    """What checking one document found."""

    figures: Mapping[str, str]
    """Its row in a table, by column. Empty if nothing could be measured."""
    faults: Sequence[str]
    """Each names the file and the cure."""


@runtime_checkable
class CheckedSource(Source, Protocol):
    """A source with checks of its own, too slow for every run, which `harness validate` makes."""

    def check(self, index: int, new_environment: Callable[[], "Environment"]) -> Finding:
        """`new_environment` builds the task's environment, with real media."""


@runtime_checkable
class AnimatedSource(Source, Protocol):
    """A source of games, whose finished episodes can be shown as films."""

    def animations(self, doc: Doc, details: Mapping[str, Any]) -> Mapping[str, Path]:
        """By file name. `details` are those of the episode's outcome."""
