"""A small task with pictures, videos and a training split."""

import json

import PIL.Image

from tests.support import quiz_rows, write_task, write_video


def write_media_task(folder, rows=None, **keys):
    """Each of the training `rows` gets a picture of its own, and a video of one second."""
    (folder / "media").mkdir()
    write_video(folder / "media/clip.mp4", noise=True)
    rows = rows or [row | {"question": f"Train {n}?"} for n, row in enumerate(quiz_rows(3))]
    rows = [row | {"image": f"media/{n}.png", "video": "media/clip.mp4"} for n, row in enumerate(rows)]
    for n, row in enumerate(rows):
        PIL.Image.new("RGB", (32, 24), (80 * n, 0, 0)).save(folder / row["image"])
    (folder / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    settings = {
        "dataset_kwargs": {"data_files": {"test": "quiz.jsonl", "train": "train.jsonl"}},
        "training_split": "train",
        "doc_to_image": "image",
        "doc_to_video": "video",
        "video": {"fps": 3},
    }
    return write_task(folder, [rows[0] | {"question": "Evaluated?"}], **settings | keys)
