"""The four pieces of work, as arguments of `simple_evaluate`."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np


class Work(NamedTuple):
    label: str
    target: int
    is_video: bool


WORKS = {
    "vet_cup": Work("`vet_cup`", 3, is_video=True),
    "unshared": Work("videos that share no frames", 1, is_video=True),
    "vre": Work("`vre`", 3, is_video=False),
    "game": Work("`vs_overcooked_decision`", 3, is_video=False),
}


def task_for(work: str, size: argparse.Namespace, folder: Path) -> dict[str, Any]:
    cap = {"gen_kwargs": {"max_gen_toks": size.max_gen_toks}} if size.max_gen_toks else {}
    if work == "vre":
        checkpoints = sorted({*range(2, size.attempts, 2), size.attempts})
        return cap | {"tasks": ["vre"], "limit": size.puzzles, "set": {"environment.checkpoints": checkpoints}}
    if work == "game":
        rules = {"doc_source.rules": {"horizon": size.steps}}
        return cap | {"tasks": ["vs_overcooked_decision"], "limit": size.games, "set": rules}
    sampled = cap | {"video_args": {"fps": size.fps}}
    if work == "vet_cup":
        return sampled | {"tasks": ["vet_cup"], "limit": size.videos}
    return sampled | {"tasks": [str(_unshared_task(folder, size.unshared_videos))]}


def _unshared_task(folder: Path, count: int) -> Path:
    clips = [{"video": str(_write_blotches(folder / f"{seed}.mp4", seed))} for seed in range(count)]
    (folder / "clips.json").write_text(json.dumps(clips))
    task = {
        "task": "unshared",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "clips.json"}},
        "test_split": "test",
        "doc_to_video": "video",
        "doc_to_text": "Which colour covers most of the last frame?",
        "doc_to_target": "{{ 'grey' }}",
        "generation_kwargs": {"max_gen_toks": 2048},
        "metric_list": [{"metric": "exact_match"}],
    }
    (folder / "unshared.yaml").write_text(json.dumps(task))
    return folder / "unshared.yaml"


def _write_blotches(path: Path, seed: int) -> Path:
    """The shell game's size and length, with new random colours in every frame."""
    rng = np.random.default_rng(seed)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=8, width=640, height=480, options={"preset": "ultrafast"})
        for _ in range(100):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))))
        container.mux(stream.encode())
    return path
