"""The batches that were submitted and haven't been collected yet, each as a JSON file in the journal's `batches`.

A file is written before its batch is submitted, gets the batch's id afterwards, and is deleted once the replies are in
the journal. So whenever a run is killed, the next one knows all that the provider may have.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from harness.models.api.batches import SentRequest, Submission
from harness.run.journal import JournalPlace
from harness.utils.errors import UsageError
from harness.utils.files import atomic_path, json_bytes

FORMAT_VERSION = 1


class BatchedRequest(JournalPlace):
    """One request of a batch."""

    sent: SentRequest


class BatchRecord(Submission):
    """A batch that is, or may be, at the provider."""

    format_version: int
    id: str | None
    """The provider's id. None until it is known that the batch was accepted."""
    model: str
    """The digest of the model's identity."""
    reserved_cost: float
    """The dollars of `--max_cost` that are set aside for it."""
    requests: list[BatchedRequest]


class BatchRecords:
    """The folder of one journal's batch records."""

    def __init__(self, journal_folder: Path) -> None:
        self._folder = journal_folder / "batches"

    def path(self, record: BatchRecord) -> Path:
        """The file of a record."""
        return self._folder / f"{record['name']}.json"

    def read(self, model: str) -> Iterator[BatchRecord]:
        """The records of one model. A damaged file is an error, since ignoring it could pay for its batch twice."""
        for path in sorted(self._folder.glob("harness-*.json")):
            try:
                record: BatchRecord = json.loads(path.read_bytes())
                if record["format_version"] > FORMAT_VERSION:
                    raise UsageError(f"{path}: A newer harness submitted this batch. Upgrade to collect it.")
                is_whole = record.keys() >= BatchRecord.__required_keys__ and all(
                    request.keys() >= BatchedRequest.__required_keys__ for request in record["requests"]
                )
            except FileNotFoundError:  # Another run has just collected it.
                continue
            except (ValueError, KeyError, TypeError, AttributeError):
                is_whole = False
            if not is_whole or path != self.path(record):
                raise UsageError(
                    f"{path}: This record of a batch is damaged. Restore the file, or delete it to send the requests "
                    "and pay for them again."
                )
            if record["model"] == model:
                yield record

    def save(self, record: BatchRecord) -> None:
        """Write a record, and return once it is on disk."""
        with atomic_path(self.path(record)) as scratch:
            scratch.write_bytes(json_bytes(record))

    def delete(self, record: BatchRecord) -> None:
        """Forget a batch that was collected, or that the provider never took."""
        self.path(record).unlink(missing_ok=True)
