"""The model `human`."""

import getpass
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from harness.api.errors import HarnessError, UsageError
from harness.api.messages import Reply, Request
from harness.api.model import Model

HUMAN = "human"

_NAME = re.compile(r"\w([\w .-]{0,38}\w)?")


class Person(Model):
    """A name for the journal and the results. The replies come from a page, through `harness.web.play`."""

    def __init__(self, participant: str | int | None = None) -> None:
        self.participant = _login_name() if participant is None else str(participant)
        if not _NAME.fullmatch(self.participant):
            raise UsageError(
                f"The participant's name is {self.participant!r}. Use up to 40 letters and digits, with spaces, dots "
                "or hyphens between them."
            )

    @property
    def name(self) -> str:
        """No name on the Hub has an `@`, and a folder's name keeps it."""
        return f"{HUMAN}@{self.participant}"

    def identity(self) -> Mapping[str, Any]:
        return {"model": HUMAN, "participant": self.participant}

    def generate(self, requests: Sequence[Request]) -> Iterable[tuple[int, Reply]]:
        raise HarnessError("A person answers in the browser. Use `harness play`.")


def _login_name() -> str:
    with suppress(OSError, KeyError):
        if _NAME.fullmatch(name := getpass.getuser()):
            return name
    return "anonymous"
