"""Measuring a whole process."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.results.tables import markdown_table

Row = dict[str, str]

_OFFLINE = {
    **dict.fromkeys(["HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_EVALUATE_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"], "1"),
    "DO_NOT_TRACK": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "WANDB_MODE": "disabled",
}
# No key or proxy reaches anyone, and everyone keeps compiled modules, as after an ordinary install.
_DROPPED = re.compile(r".*(_API_KEY|_BASE_URL|_API_BASE|_PROXY)|PYTHONDONTWRITEBYTECODE", re.IGNORECASE)


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The most resident memory, sampled 20 times a second."""
    threads: int
    """The most threads, sampled likewise."""
    load: float
    """The machine's load average over the last minute, when the process ended."""
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s (CPU {self.cpu_seconds:.2f})"


def environment(**variables: object) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not _DROPPED.fullmatch(name)}
    return kept | _OFFLINE | {name: str(value) for name, value in variables.items()}


def measure(command: Sequence[str | Path], folder: Path | None = None, **variables: object) -> Measurement:
    """Raises if the command fails."""
    ended, sizes, threads = threading.Event(), [0], [0]

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while not ended.wait(0.05):
                sizes.append(process.memory_info().rss)
                threads.append(process.num_threads())

    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment(**variables), stdout=log, stderr=log)
        threading.Thread(target=watch, args=[psutil.Process(child.pid)], daemon=True).start()
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
        log.seek(0)
        output = log.read()
    check(child.returncode == 0, f"{' '.join(map(str, command))} failed:\n{output[-3000:]}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Measurement(seconds, cpu_seconds, max(sizes) / 10**6, max(threads), os.getloadavg()[0], output)


def median(measurements: Sequence[Measurement]) -> Measurement:
    return sorted(measurements, key=lambda measurement: measurement.seconds)[len(measurements) // 2]


def check(holds: bool, problem: str) -> None:
    if not holds:
        raise SystemExit(problem)


def row(work: str, ours: object, peer: object, target: str, is_met: bool, load: float) -> Row:
    cells = {"work": work, "harness": ours, "beside": peer, "target": target, "": "met" if is_met else "missed"}
    return {name: str(cell) for name, cell in cells.items()} | {"load": f"{load:.1f}"}


def any_missed(rows: Sequence[Row]) -> bool:
    return any("missed" in cells.values() for cells in rows)


def print_table(rows: Sequence[Mapping[str, str]]) -> None:
    print(markdown_table(list(rows[0]), [list(cells.values()) for cells in rows], left_aligned=5))
