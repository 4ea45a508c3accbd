"""The pieces of work, as flags of `harness run`."""

import json
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np


class Work(NamedTuple):
    label: str
    flags: str
    peer: str
    target: float


WORKS = {
    "readme": Work("The README's command", "--tasks vet_cup,vre --limit 2", "first_release", 4),
    "unshared": Work("Videos that share no frames", "--tasks unshared.yaml --limit 10", "lmms_eval", 1.2),
    "episodes": Work(
        "Episodes with replies of uneven length",
        "--tasks vs_kuhn_poker_decision --prompt text_cot --limit 32 --gen_kwargs temperature=1,max_gen_toks=256",
        "first_release",
        3,
    ),
}


def write_unshared_task(folder: Path) -> None:
    """Ten videos, each sent as 32 frames. That is lmms-eval's default."""
    clips = [{"video": str(_write_blotches(folder / f"{seed}.mp4", seed))} for seed in range(10)]
    (folder / "clips.json").write_text(json.dumps(clips))
    task = {
        "task": "unshared",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "clips.json"}},
        "test_split": "test",
        "doc_to_video": "video",
        "video": {"max_frames": 32},
        "doc_to_text": "Which colour covers most of the last frame?",
        "doc_to_target": "{{ 'grey' }}",
        "generation_kwargs": {"max_gen_toks": 2048},
        "metric_list": [{"metric": "exact_match"}],
    }
    (folder / "unshared.yaml").write_text(json.dumps(task))


def _write_blotches(path: Path, seed: int) -> Path:
    """The shell game's size and length, with new random colours in every frame."""
    rng = np.random.default_rng(seed)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=8, width=640, height=480, options={"preset": "ultrafast"})
        for _ in range(100):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))))
        container.mux(stream.encode())
    return path
