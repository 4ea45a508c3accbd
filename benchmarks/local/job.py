"""What the contenders share. Each reads job.json and writes result.json, in the current folder."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np

JOB = json.loads(Path("job.json").read_text())


@contextmanager
def timed() -> Iterator[dict[str, Any]]:
    """Gives the result, to be filled in."""
    result: dict[str, Any] = {}
    wall, cpu = time.perf_counter(), time.process_time()
    yield result
    result |= {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
    Path("result.json").write_text(json.dumps(result))


def read_video(video: dict[str, Any]) -> dict[str, Any]:
    """A processor's arguments for the frames that harness sent, decoded in one pass."""
    wanted = set(video["indices"])
    with av.open(video["path"]) as container:
        frames = [
            frame.to_ndarray(format="rgb24") for at, frame in enumerate(container.decode(video=0)) if at in wanted
        ]
    clock = {"fps": 1e6, "frames_indices": [round(at * 1e6) for at in video["times"]], "duration": video["duration"]}
    metadata = clock | {"total_num_frames": round(video["duration"] * 1e6)}
    return {"videos": [np.stack(frames)], "video_metadata": [metadata], "do_sample_frames": False}
