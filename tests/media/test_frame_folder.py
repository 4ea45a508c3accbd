"""A folder of images as a video."""

import numpy as np
import PIL.Image
import pytest

from harness import simple_evaluate
from harness.api.messages import open_video
from harness.media.sampling import Sampling
from harness.utils.errors import SampleError
from tests.support import Scripted, quiz_rows, write_task


def write_frames(folder, names, shape=(33, 47, 3)):
    folder.mkdir(exist_ok=True)
    frames = np.random.default_rng(len(names)).integers(0, 256, (len(names), *shape), np.uint8)
    for name, frame in zip(names, frames, strict=True):
        PIL.Image.fromarray(frame).save(folder / name)
    return frames


def frames_of(folder):
    return open_video(folder, Sampling(folder_fps=3)).load()


@pytest.mark.parametrize(
    "names",
    [["f1.png", "f2.PNG", "f10.bmp"], ["0.25.png", "0.5.png", "1.png"], ["v7_009.png", "v7_010.png"], ["1.png"]],
)
def test_frames_come_back_exactly_and_in_the_order_of_their_numbers(tmp_path, names):
    frames = write_frames(tmp_path, names)
    write_frames(tmp_path, ["cover.png"])
    for stray in ("._f1.png", "Thumbs.db", "notes1.txt"):
        (tmp_path / stray).write_text("stray")
    assert np.array_equal(frames_of(tmp_path), frames)


def test_a_task_gives_the_rate_and_may_sample_and_cut(tmp_path):
    write_frames(tmp_path / "scene", [f"{number}.jpg" for number in range(12)])
    rows, videos = [quiz_rows(1)[0] | {"video": "scene"}], []
    for keys in ({}, {"clip": {"start": 1, "end": 3}}):
        task = write_task(tmp_path, rows, doc_to_video="video", video={"folder_fps": 3, "fps": 1}, **keys)
        simple_evaluate(model := Scripted(), tasks=[task], output_path=None)
        videos.append(model.requests[0].messages[0].parts[0])
    assert (videos[0].indices, videos[0].times[:4], videos[0].duration) == ((0, 3, 6, 9, 11), (0, 1, 2, 3), 4)
    assert videos[1].duration == pytest.approx(2, abs=1e-3)


def test_a_copy_of_the_folder_is_the_same_video_and_an_edit_is_another(tmp_path):
    for name in "ab":
        write_frames(tmp_path / name, ["1.png", "2.png"])
    first, copy = (open_video(tmp_path / name, Sampling(folder_fps=3)).sha256 for name in "ab")
    write_frames(tmp_path / "a", ["2.png"])
    assert first == copy != open_video(tmp_path / "a", Sampling(folder_fps=3)).sha256


def test_a_frame_of_another_size_keeps_its_shape(tmp_path, caplog):
    PIL.Image.new("RGB", (40, 20), "red").save(tmp_path / "1.png")
    PIL.Image.new("L", (60, 60), "white").save(tmp_path / "2.png")
    assert frames_of(tmp_path)[1, 10, :, 0].tolist() == [0] * 10 + [255] * 20 + [0] * 10
    assert "black bars: 1 in all, starting with 2.png" in caplog.text


@pytest.mark.parametrize(
    ("names", "fps", "message"),
    [
        (["1.png"], None, r"no rate of its own.*folder_fps"),
        (["cover.png"], 3, "nor a folder of numbered images"),
        (["frame1.png", "frame2.png", "mask3.png"], 3, "frame2.png and mask3.png are not frames of one series"),
        (["1.jpg", "1.png"], 3, "not frames of one series"),
        (["1.png", "1 (2).png"], 3, "not frames of one series"),
    ],
)
def test_a_folder_that_is_no_video(tmp_path, names, fps, message):
    write_frames(tmp_path, names)
    with pytest.raises(SampleError, match=message):
        open_video(tmp_path, Sampling(folder_fps=fps))


def test_a_damaged_frame_is_named(tmp_path):
    write_frames(tmp_path, ["1.png", "3.png"])
    (tmp_path / "2.png").write_bytes(b"")
    with pytest.raises(SampleError, match=r"2\.png: Can't read this image"):
        frames_of(tmp_path)
