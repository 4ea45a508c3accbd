"""The base class of an analysis: findings that go beside a task's score."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from harness.api.messages import Reply
from harness.api.records import SampleRecord
from harness.api.source import Doc

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from harness.media.sampling import Sampling


FindingT = TypeVar("FindingT")
SummaryT = TypeVar("SummaryT")


class Analysis(ABC, Generic[FindingT, SummaryT]):
    """The base class of analyses, which a task lists under `analyses`. Define the first three methods.

    An analysis reads only saved samples, so `harness score` can apply it to an old run. It makes a finding for each
    sample and a summary for each task. Both are saved, so both must be JSON.
    """

    details_column: ClassVar[str | None] = None
    """The heading of a column for this analysis in `harness score --details`. `details_cell` fills it."""

    @abstractmethod
    def describe(self, sample: SampleRecord, /) -> FindingT | None:
        """The finding for one scored sample, or None if there is nothing to find."""

    @abstractmethod
    def summarise(self, findings: Sequence[FindingT], /) -> SummaryT:
        """The summary of a task's findings, of which there is at least one."""

    @abstractmethod
    def notes(self, summary: SummaryT, /) -> Iterable[str]:
        """The summary in words, printed under the table of scores."""

    def mark(self, summary: SummaryT, /) -> str | None:
        """A few words to show beside the task's name, if its score could mislead."""
        return None

    def advice(self, summary: SummaryT, /) -> Iterable[str]:
        """Problems that the user should act on, as sentences that give the fix. By default, the notes of a marked task.

        A terminal shows these in place of the notes, as warnings if the task is marked. Equal sentences are merged.
        """
        return self.notes(summary) if self.mark(summary) else ()

    def metric_note(self, summary: SummaryT, metric: str, /) -> str | None:
        """A few words on how a metric was computed, shown beside its value. Unlike a mark, it reports no problem."""
        return None

    def warning(self, doc: Doc, sampling: "Sampling", /) -> str | None:
        """A warning to print before any model is asked, given the task's first document."""
        return None

    def reward_parts(self, doc: Doc, replies: Sequence[Reply], /) -> Mapping[str, float]:
        """Figures of one finished episode that a trainer may add to its reward."""
        return {}

    def details_cell(self, finding: FindingT, /) -> str:
        """With `details_column`: one sample's finding, in a few words."""
        return ""

    def plot(self, summaries: Mapping[str, SummaryT], /) -> "Figure | None":
        """One figure for a run, given the summary of each task that has this analysis."""
        return None
