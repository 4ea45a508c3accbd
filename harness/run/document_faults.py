"""The faults of a task's documents, told once each, with the rows that have them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from harness.run.row_places import row_places
from harness.spec.located import Located

MOST_FAULTS = 10

_MOST_ROWS = 3


class DocumentFaults:
    def __init__(self, spec: Located) -> None:
        self.doc_ids: dict[str, list[int]] = {}
        """By the fault's message."""
        self._spec = spec
        self._kinds: dict[str, list[str]] = defaultdict(list)

    def add(self, doc_id: int, fault: str, kind: str = "") -> None:
        """Each `kind` has its own cap, so that a thousand missing videos don't hide one wrong target."""
        if fault not in self.doc_ids:
            self._kinds[kind].append(fault)
        if doc_id not in (doc_ids := self.doc_ids.setdefault(fault, []))[-1:]:
            doc_ids.append(doc_id)

    def lines(self) -> list[str]:
        lines = []
        for kind, faults in self._kinds.items():
            lines += [f"{fault} ({self.where(self.doc_ids[fault])})" for fault in faults[:MOST_FAULTS]]
            if rest := faults[MOST_FAULTS:]:
                doc_ids = sorted({doc_id for fault in rest for doc_id in self.doc_ids[fault]})
                lines.append(f"... and {len(rest)} more{f' in {kind}' if kind else ''}. ({self.where(doc_ids)})")
        return lines

    def where(self, doc_ids: Sequence[int]) -> str:
        more = f" and {len(doc_ids) - 1} more" if doc_ids[1:] else ""
        rows = [self._places[doc_id] for doc_id in doc_ids[:_MOST_ROWS] if doc_id < len(self._places)]
        shortened = [*rows[:1], *(row.removeprefix(f"{rows[0].rpartition(':')[0]}:") for row in rows[1:])]
        at = f", at {', '.join(shortened)}{' ...' if doc_ids[_MOST_ROWS:] else ''}" if rows else ""
        return f"{self._spec.data.get('task', 'the task')}, document {doc_ids[0]}{more}{at}"

    @cached_property
    def _places(self) -> list[str]:
        return row_places(self._spec)
