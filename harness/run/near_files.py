"""Which file a path that leads nowhere may have meant."""

import re
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from pathlib import Path

_MOST_FILES_SEARCHED = 10_000
_MISSING = re.compile(r"No such file: (.+?)\. [A-Z].*")


def with_near_files(faults: str) -> str:
    """For a data file or an include, the name may be misspelt."""

    def with_hint(fault: re.Match[str]) -> str:
        missing = Path(fault[1])
        with suppress(OSError, ValueError):
            names = [path.name for path in islice(missing.parent.iterdir(), _MOST_FILES_SEARCHED)]
            return fault[0] + _hint(next(iter(get_close_matches(missing.name, names, n=1, cutoff=0.8)), None))
        return fault[0]

    return _MISSING.sub(with_hint, faults)


class MediaFolder:
    """Media have names that differ by a digit, so only their folder, suffix or case may be taken for a slip."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def hint(self, missing: str) -> str:
        return _hint(self._by_stem.get(Path(missing.replace("\\", "/")).stem.casefold()))

    @cached_property
    def _by_stem(self) -> dict[str, str]:
        paths = sorted(path for path in islice(self._folder.rglob("*"), _MOST_FILES_SEARCHED) if path.is_file())
        return {path.stem.casefold(): path.relative_to(self._folder).as_posix() for path in paths}


def _hint(name: str | None) -> str:
    return f" Did you mean {name!r}?" if name else ""
