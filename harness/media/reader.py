"""Reading new clips on other threads, before their turn."""

import os
from collections.abc import Generator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from harness.media import kept_frames
from harness.media.decoding import Header, decode, stated_stamps
from harness.media.limits import MAX_HOURS
from harness.media.sampling import Sampling
from harness.media.timeline import cached_timeline

if TYPE_CHECKING:
    from av import VideoFrame

THREADS = min(os.cpu_count() or 1, 8)

_MAX_BYTES_OF_A_CLIP = kept_frames.MAX_BYTES // 2


class Reader:
    """It changes no result. What it fails to read is read again in its turn, and fails there."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREADS)
        self._is_closed = False

    def read(self, path: Path, sampling: Sampling | None) -> Future[object]:
        """Measure the clip unless that is cached, and keep the frames that `sampling` will probably choose."""
        return self._pool.submit(cached_timeline, path, lambda: self._decode(path, sampling))

    def close(self) -> None:
        self._is_closed = True
        self._pool.shutdown(cancel_futures=True)
        kept_frames.forget_all()

    def _decode(self, path: Path, sampling: Sampling | None) -> "Generator[tuple[VideoFrame, Header], None, None]":
        wanted = _likely_choice(path, sampling) if sampling else set()
        chosen: kept_frames.Frames = {}
        with closing(decode(path)) as frames:
            for index, decoded in enumerate(frames):
                if self._is_closed:
                    raise CancelledError
                if index in wanted:
                    chosen[index] = decoded
                    if index == 0 and kept_frames.size_of(chosen) * len(wanted) > _MAX_BYTES_OF_A_CLIP:
                        wanted, chosen = set(), {}
                yield decoded
        if chosen:
            kept_frames.keep(path, chosen)


def _likely_choice(path: Path, sampling: Sampling) -> set[int]:
    """With the first frame, which gives the others their size."""
    stamps = sorted(stated_stamps(path))
    if not stamps or stamps[-1] - stamps[0] > MAX_HOURS * 3600:
        return set()
    return {0, *sampling.choose([round(stamp - stamps[0], 6) for stamp in stamps])}
