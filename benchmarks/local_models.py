"""SmolVLM2 under harness, beside a plain `generate` loop, lmms-eval and, on request, llama.cpp.

    python benchmarks/local_models.py
    python benchmarks/local_models.py --fps 1 --peer_videos 2 --puzzles 1 --games 1 --steps 4 --max_gen_toks 16
    python benchmarks/local_models.py --peers llama_cpp --gguf model.gguf mmproj.gguf

The first is the tasks' own size, which takes days on a CPU. harness runs each task, and the others are then given the
requests that it made. Prints a JSON row for each contender and then a Markdown table, and exits with 1 if a target is
missed or a reply differs. lmms-eval has no SmolVLM2, so a small plug-in loads it. `LOCAL_SIZE` in speed.py has the
sizes and the number of threads that the manual's figures used.

llama.cpp needs `llama-server` on PATH. It has no target, and its replies may differ, since it rounds the weights and
cuts pictures into tiles in its own way. Compare `input_tokens` before comparing times.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from local.works import WORKS, task_for
from loop.peer_environment import peers_python
from loop.process import any_missed, check, measure, print_table, row

Result = dict[str, Any]

_SCRIPTS = Path(__file__).parent / "local"


def harness(job: Result, folder: Path) -> Result:
    return _run("harness", sys.executable, "ours.py", job, folder)


def plain_loop(job: Result, folder: Path) -> Result:
    return _run("plain loop", sys.executable, "plain.py", job, folder)


def lmms_eval(job: Result, folder: Path) -> Result:
    return _run("lmms-eval", peers_python(), "lmms.py", job, folder)


def llama_cpp(job: Result, folder: Path) -> Result:
    return _run("llama.cpp", sys.executable, "llama.py", job, folder)


PEERS = {"plain": plain_loop, "lmms_eval": lmms_eval, "llama_cpp": llama_cpp}


def _run(contender: str, python: str | Path, script: str, job: Result, folder: Path) -> Result:
    (folder / "job.json").write_text(json.dumps(job))
    process = measure([python, _SCRIPTS / script], folder, OMP_NUM_THREADS=job["threads"])
    result: Result = json.loads((folder / "result.json").read_text())
    whole = {"process_cpu_seconds": process.cpu_seconds, "megabytes": process.megabytes, "load": process.load}
    return {"contender": contender, **result, **whole}


def compare(work: str, size: argparse.Namespace) -> Iterator[dict[str, str]]:
    """A row of the table for each peer."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        job = {"model": size.model, "dtype": size.dtype, "split_images": size.split_images, "threads": size.threads}
        job["gguf"] = [str(Path(file).resolve()) for file in size.gguf or ()]
        ours = harness(job | {"evaluate": task_for(work, size, folder)}, folder)
        requests, replies = ours.pop("requests"), ours.pop("replies")
        _print_row(work, ours | {"requests": len(requests)})
        # The last, since those were answered from the caches.
        given = requests[-size.peer_videos :] if size.peer_videos and WORKS[work].is_video else requests
        scale = len(requests) / len(given)
        for peer in size.peers:
            theirs = PEERS[peer](job | {"requests": given}, folder)
            pairs = list(zip(replies[-len(given) :], theirs.pop("replies"), strict=True))
            equal, has_target = sum(a == b for a, b in pairs), peer != "llama_cpp"
            tokens = {"ours": sum(a[1] for a, _ in pairs), "theirs": sum(b[1] for _, b in pairs)}
            _print_row(work, theirs | {"requests": len(given), "equal_replies": equal, "input_tokens": tokens})
            if has_target and size.dtype == "float32":
                check(equal == len(given), f"{work}: The replies of {peer} differ from ours.")
            ratio, target = theirs["cpu_seconds"] * scale / ours["cpu_seconds"], WORKS[work].target
            beside = f"{theirs['contender']} {_times(theirs, scale)}, {ratio:.2f} times ours"
            beside += f", extrapolated from {len(given)}" if scale > 1 else ""
            label = f"{WORKS[work].label}, {len(requests)} requests"
            cells = row(label, _times(ours), beside, f"{target} times", ratio >= target, theirs["load"])
            yield cells if has_target else cells | {"target": "none", "": ""}


def _times(result: Result, scale: float = 1) -> str:
    return f"{result['seconds'] * scale:.0f} s (CPU {result['cpu_seconds'] * scale:.0f})"


def _print_row(work: str, result: Result) -> None:
    rounded = {key: round(value, 2) if isinstance(value, float) else value for key, value in result.items()}
    print(json.dumps({"work": work, **rounded}), flush=True)


def parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    flags.add_argument("--model", default="HuggingFaceTB/SmolVLM2-256M-Video-Instruct", help="or a folder's full path")
    flags.add_argument("--works", nargs="+", choices=WORKS, default=list(WORKS))
    flags.add_argument("--peers", nargs="+", choices=PEERS, default=["plain", "lmms_eval"])
    flags.add_argument("--gguf", nargs=2, metavar=("MODEL", "MMPROJ"), help="the same model, for llama_cpp")
    flags.add_argument("--videos", type=int, default=50, help="of vet_cup")
    flags.add_argument("--unshared_videos", type=int, default=50, help="that share no frames")
    flags.add_argument("--peer_videos", type=int, help="give the peers the last so many, and scale their times")
    flags.add_argument("--fps", type=float, default=8, help="frames taken from each second of a video")
    flags.add_argument("--puzzles", type=int, help="of vre (default: all)")
    flags.add_argument("--attempts", type=int, default=10, help="at each puzzle, with a test after every second one")
    flags.add_argument("--games", type=int, help="of Overcooked (default: all)")
    flags.add_argument("--steps", type=int, default=50, help="of each game")
    flags.add_argument("--max_gen_toks", type=int, help="default: each task's own")
    flags.add_argument("--split_images", action="store_true", help="into up to 17 tiles, as the checkpoint would")
    flags.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    flags.add_argument("--threads", type=int, default=os.cpu_count())
    return flags


def rows(size: argparse.Namespace) -> list[dict[str, str]]:
    from huggingface_hub import snapshot_download

    check(bool(size.gguf) or "llama_cpp" not in size.peers, "The peer llama_cpp needs --gguf.")
    if not Path(size.model).is_dir():  # The contenders run offline.
        snapshot_download(size.model, ignore_patterns=["onnx/*", "*.md", "merges.txt", "vocab.json"])
    return [line for work in size.works for line in compare(work, size)]


if __name__ == "__main__":
    table = rows(parser().parse_args())
    print_table(table)
    sys.exit(any_missed(table))
