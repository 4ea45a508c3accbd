"""Pictures are encoded on a thread of their own."""

import numpy as np
import pytest

from harness.renderers.shell_game import h264

GOOD, BAD = np.zeros((48, 48, 3), np.uint8), np.zeros((48, 48, 3), np.float32)


@pytest.mark.parametrize("pictures", [[BAD, GOOD, GOOD], [GOOD, GOOD, BAD]], ids=["first", "last"])
def test_a_picture_that_fails_to_encode_fails_the_file(pictures, tmp_path):
    with pytest.raises(ValueError, match="uint8"):
        h264.encode(pictures, 48, 48, 30, tmp_path / "clip.mp4")
