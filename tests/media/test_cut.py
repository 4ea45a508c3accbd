import struct

import numpy as np
import pytest

from harness.api import SampleError
from harness.media.cut import cut_copy
from harness.media.sampling import Sampling
from harness.media.video import open_video
from tests.support import write_video

EVERY_FRAME = Sampling(max_frames=99)


@pytest.mark.parametrize("frames", [1, 4, 50])
def test_the_frames_keep_their_times(tmp_path, frames):
    times = [0, 0.1, 0.2, 1, 3.5]
    copy = cut_copy(write_video(tmp_path / "a.mp4", times=times), frames)
    assert open_video(copy, EVERY_FRAME).times == pytest.approx(times[:frames])


def test_a_phones_rotation_is_kept(tmp_path):
    path = write_video(tmp_path / "a.mp4", frames=2, noise=True)
    content = bytearray(path.read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    path.write_bytes(content)
    original, copy = (open_video(each, EVERY_FRAME).load()[0] for each in (path, cut_copy(path, 1)))
    assert np.corrcoef(original.ravel(), copy.ravel())[0, 1] > 0.9


def test_a_damaged_clip_fails_its_sample(tmp_path):
    (path := tmp_path / "a.mp4").write_text("Not a video")
    with pytest.raises(SampleError, match=r"a\.mp4: Not a video"):
        cut_copy(path, 3)
