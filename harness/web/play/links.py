"""Seat links that outlast a restart. Their parts are kept in the cache, since a folder of results gets shared."""

import secrets
from pathlib import Path
from typing import NamedTuple

from harness.api.paths import user_path
from harness.media.cache import cache_path, cached
from harness.media.files import atomic_path
from harness.run.settings import Settings

_USUAL_PORT = 8710
_KIND = "links"


class Chair(NamedTuple):
    """Whom a link is for. A participant who holds both seats of a game has a second."""

    participant: str
    number: int = 0


class Links:
    def __init__(self, settings: Settings) -> None:
        """For the runs that this user saves in one place under one name."""
        self._scope = [str(Path.home()), str(user_path(settings["output_path"] or "").resolve()), settings.model_name]
        self._port_file = cache_path(_KIND, self._scope, ".port")

    def token(self, chair: Chair) -> str:
        return cached(_KIND, [*self._scope, *chair], ".token", _write_token).read_text()

    @property
    def port(self) -> int:
        """The last one used."""
        try:
            return int(self._port_file.read_text())
        except (OSError, ValueError):
            return _USUAL_PORT

    def keep_port(self, port: int) -> None:
        with atomic_path(self._port_file) as scratch:
            scratch.write_text(str(port))


def _write_token(path: Path) -> None:
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(secrets.token_hex(16))
