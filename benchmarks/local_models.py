"""SmolVLM2 in float32 under harness, beside harness's first release, lmms-eval or llama.cpp.

    python benchmarks/local_models.py
    python benchmarks/local_models.py --works unshared --flags="--limit 2" --peer llama_cpp --gguf lm.gguf mmproj.gguf

harness runs each work, and the peer is then given the requests that it made. The first release is read from git, and
both are timed as whole processes. Beside other peers, loading isn't timed. Videos are rendered beforehand. It exits
with 1 if a target is missed or a reply differs.

llama.cpp needs `llama-server` on PATH. It has no target, and its replies may differ, since it rounds the weights and
cuts pictures into tiles in its own way. Compare the tokens before comparing times.
"""

import argparse
import io
import json
import shlex
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from local.works import WORKS, write_unshared_task
from loop.peer_environment import peers_python
from loop.process import Row, any_missed, check, measure, print_table, row
from loop.work import HARNESS

FIRST_RELEASE = "21ef74d"
PEERS = {"first_release": "first_release.py", "lmms_eval": "lmms.py", "llama_cpp": "llama.py"}

_HERE = Path(__file__).resolve().parent


def first_release(folder: Path) -> Path:
    """Its source, laid out as installed."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=_HERE.parent, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    for part in ("models", "renderers", "schemas", "tasks", "training"):
        (folder / part).rename(folder / "harness" / part)
    return folder


def run(script: str, job: dict[str, Any], folder: Path, is_whole: bool) -> dict[str, Any]:
    (folder / "job.json").write_text(json.dumps(job))
    python = peers_python() if script == PEERS["lmms_eval"] else sys.executable
    variables = {"PYTHONPATH": first_release(folder / "first")} if script == PEERS["first_release"] else {}
    process = measure([python, _HERE / "local" / script], folder, **variables)
    result: dict[str, Any] = json.loads((folder / "result.json").read_text()) | {"load": process.load}
    return result | ({"seconds": process.seconds, "cpu_seconds": process.cpu_seconds} if is_whole else {})


def compare(name: str, settings: argparse.Namespace) -> Row:
    work = WORKS[name]
    peer, flags = settings.peer or work.peer, shlex.split(f"{work.flags} {settings.flags}")
    job = {"model": settings.model, "gguf": [str(Path(file).resolve()) for file in settings.gguf or ()]}
    with tempfile.TemporaryDirectory() as temporary:
        folder, is_whole = Path(temporary), peer == "first_release"
        write_unshared_task(folder)
        measure([*HARNESS, "run", "--model", "oracle", *flags, "--output_path", "oracle"], folder)
        ours = run("ours.py", job | {"flags": flags}, folder, is_whole)
        theirs = run(PEERS[peer], job | {"requests": ours["requests"]}, folder, is_whole)
    count, ratio = len(ours["replies"]), theirs["seconds"] / ours["seconds"]
    equal = sum(own == other for own, other in zip(ours["replies"], theirs["replies"], strict=True))
    figures = f"{_figures(ours)}: {ratio:.2f} times as fast"
    beside = f"{peer} {_figures(theirs)}; {equal} replies equal"
    is_met = ratio >= work.target and equal == count
    cells = row(f"{work.label}, {count} requests", figures, beside, f"{work.target} times", is_met, theirs["load"])
    return cells if peer == work.peer else cells | {"target": "none", "": ""}


def _figures(result: dict[str, Any]) -> str:
    _, read, written = zip(*result["replies"], strict=True)
    tokens = f"{sum(read):,} tokens in, {sum(written):,} out ({min(written)} to {max(written):,} a reply)"
    return f"{result['seconds']:.0f} s (CPU {result['cpu_seconds']:.0f}), {tokens}"


def parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("--model", default="HuggingFaceTB/SmolVLM2-256M-Video-Instruct", help="or a folder's full path")
    flags.add_argument("--works", nargs="+", choices=WORKS, default=list(WORKS))
    flags.add_argument("--flags", default="", help="more flags for `harness run`")
    flags.add_argument("--peer", choices=PEERS, help="default: the one that each work's target names")
    flags.add_argument("--gguf", nargs=2, metavar=("MODEL", "MMPROJ"), help="the same model, for llama_cpp")
    return flags


def rows(settings: argparse.Namespace) -> list[Row]:
    from huggingface_hub import snapshot_download

    check(bool(settings.gguf) or settings.peer != "llama_cpp", "The peer llama_cpp needs --gguf.")
    if not Path(settings.model).is_dir():  # The contenders run offline.
        snapshot_download(settings.model, ignore_patterns=["onnx/*", "*.md", "merges.txt", "vocab.json"])
    return [compare(name, settings) for name in settings.works]


if __name__ == "__main__":
    table = rows(parser().parse_args())
    print_table(table)
    sys.exit(any_missed(table))
