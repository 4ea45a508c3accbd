import PIL.Image
import pytest

from harness.api.errors import SampleError
from harness.media.image import open_image


@pytest.mark.parametrize(
    ("mode", "colour", "seen"),
    [("RGBA", (0, 0, 0, 0), (255, 255, 255)), ("L", 90, (90, 90, 90)), ("I;16", 257 * 90, (90, 90, 90))],
)
def test_pictures_come_as_a_viewer_shows_them(tmp_path, mode, colour, seen):
    PIL.Image.new(mode, (4, 4), colour).save(tmp_path / "a.png")
    assert open_image(tmp_path / "a.png").load().getpixel((0, 0)) == seen


def test_exif_rotation(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert open_image(tmp_path / "a.jpg").load().size == (4, 8)


def test_a_missing_or_cut_file_is_named(tmp_path):
    path = tmp_path / "a.png"
    with pytest.raises(SampleError, match=r"a\.png: No such image"):
        open_image(path)
    PIL.Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(SampleError, match=r"a\.png: Can't read"):
        open_image(path)
