"""Saving a run's plots. Those of results that were drawn before are copied, which spares a second of matplotlib."""

import json
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.api.hashing import code_digest, file_digest
from harness.media.cache import cache_path
from harness.media.files import atomic_path, write_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = Iterable[tuple[str, "Figure"]]

_NEVER_DRAWN = ("date", "spent", "total_evaluation_time_seconds")

logger = logging.getLogger(__name__)


def save_plots(results: Mapping[str, Any], figures: Figures, path_of: Callable[[str], Path]) -> None:
    """`figures` are those of `results`, each drawn when it is asked for."""
    code = [code_digest(Path(str(files(package)))) for package in ("harness.report", "harness.analysis")]
    shown = json.dumps({key: value for key, value in results.items() if key not in _NEVER_DRAWN})
    note, saved = cache_path("plots", [code, shown], ".json"), {}
    for name, write in _writers(figures, note):
        with atomic_path(picture := path_of(name)) as scratch:
            write(scratch)
        logger.info("Drew %s", picture)
        saved[name] = [str(picture.absolute()), file_digest(picture)]
    if saved:
        with suppress(OSError):
            write_json(note, saved)


def _writers(figures: Figures, note: Path) -> Iterator[tuple[str, Callable[[Path], object]]]:
    with suppress(OSError, ValueError):
        earlier = json.loads(note.read_bytes())
        if all(file_digest(Path(path)) == sha256 for path, sha256 in earlier.values()):
            return ((name, partial(shutil.copyfile, path)) for name, (path, _) in earlier.items())
    return ((name, figure.savefig) for name, figure in figures)
