import json
from itertools import groupby

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from harness import simple_evaluate
from harness.api import UsageError
from harness.media.masks import decode_rle, image_size, load_mask
from harness.scoring.points import PointFilter
from tests.support import Scripted, write_task

MASK = np.zeros((100, 200), bool)
MASK[20:60, 100:150] = True
RLE = {"size": [100, 200], "counts": "Ti9X1l1" + "0" * 97 + "dk4"}
"""`MASK`, as pycocotools 2.0 encodes it."""
BOX = {"metric": "point_in_box", "scale": "pixels"}
IN_MASK = {"metric": "point_in_mask"}


@pytest.mark.parametrize(
    ("reply", "point"),
    [
        *((reply, [0.25, 0.5]) for reply in ("(25, 50)", "25,50", "[(25.0, 50)]", "x=25, y=50", '{"y": 50, "x": 25}')),
        ('<point x="25.0" y="50.0" alt="cup">cup</point>', [0.25, 0.5]),
        ('<points x1="25" y1="50" alt="cup">cup</points>', [0.25, 0.5]),
        ('<points coords="1 1 250 050">cup</points>', [0.25, 0.05]),
        ('```json\n[{"point_2d": [25, 50], "label": "cup 2"}]\n```', [0.25, 0.5]),
        ("<|box_start|>(25,50)<|box_end|>", [0.25, 0.5]),
        ("In the range [0, 100], it is at (25, 50).", [0.25, 0.5]),
        ("The plate is at (1, 2). Answer: (25, 50)", [0.25, 0.5]),
        ('<points x1="25" y1="50" x2="1" y2="2">cups</points>', None),
        ('<points coords="1 1 250 050 2 100 100">cups</points>', None),
        ('[{"bbox_2d": [1, 2, 25, 50]}]', None),
        ("(1,2),(25,50)", None),
        ("(250, 50)", None),
        ("(-1, 50)", None),
        ("It is not at (25, 50).", None),
        ("There are none.", None),
    ],
)
def test_reading(reply, point):
    expected = point and {"x": point[0], "y": point[1], "unit": "fraction"}
    assert json.loads(PointFilter(100).read(reply) or "null") == expected


def test_the_order_is_only_that_of_pairs_without_names():
    flipped = PointFilter("pixels", order="yx")
    assert flipped.read("[2, 1]") == flipped.read("x=1, y=2") == '{"x": 1, "y": 2, "unit": "pixels"}'


@given(st.text('0123456789.,-()[] xy="\n'))
def test_any_text_is_read_or_unparsed(text):
    point = json.loads(PointFilter(1).read(text) or '{"x": 0, "y": 0}')
    assert 0 <= point["x"] <= 1
    assert 0 <= point["y"] <= 1


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2)))
def test_runs_go_down_the_columns(mask):
    counts = [0] * int(mask[0, 0]) + [len(list(run)) for _, run in groupby(mask.T.flat)]
    assert np.array_equal(decode_rle({"size": list(mask.shape), "counts": counts}), mask)


@pytest.mark.parametrize("name", ["ones.png", "red.png", "white.jpg", "alpha.png"])
def test_masks_as_people_save_them(tmp_path, name):
    levels, zeros = MASK.astype(np.uint8) * 255, np.zeros(MASK.shape, np.uint8)
    pixels = {"ones": levels // 255, "red": np.dstack([levels, zeros, zeros]), "alpha": np.dstack([zeros, levels])}
    PIL.Image.fromarray(pixels.get(name[:-4], levels)).save(tmp_path / name)
    assert np.array_equal(load_mask(tmp_path / name), MASK)


def test_the_size_is_that_of_the_upright_picture(tmp_path):
    (exif := PIL.Image.Exif())[0x0112] = 6
    PIL.Image.new("RGB", (20, 10)).save(tmp_path / "photo.jpg", exif=exif)
    assert image_size(tmp_path / "photo.jpg") == (10, 20)


def task(folder, target, metric, scale=1000, rows=1, **keys):
    PIL.Image.new("RGB", (200, 100)).save(folder / "scene.png")
    PIL.Image.fromarray(MASK).save(folder / "mask.png")
    PIL.Image.fromarray(MASK[::2, ::2]).save(folder / "small.png")
    steps = [{"function": "point", "scale": scale}]
    spec = {"doc_to_text": "q", "doc_to_choice": None, "doc_to_image": "image", "metric_list": [metric]}
    spec["filter_list"] = [{"name": "point", "filter": steps}]
    return write_task(folder, [{"q": "Where?", "image": "scene.png", "answer": target}] * rows, **spec | keys)


def summary(model, path):
    return simple_evaluate(model, tasks=[path], output_path=None)["summary"]["quiz"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "metric"),
    [
        ([100, 20, 150, 60], BOX),
        ("(100, 20, 50, 40)", BOX | {"box": "xywh"}),
        ([[100, 20, 130, 60], [120, 20, 150, 60]], BOX),
        ("[0.5, 0.2, 0.75, 0.6]", BOX | {"scale": 1}),
        ("mask.png", IN_MASK),
        ("small.png", IN_MASK),
        (RLE, IN_MASK),
        (json.dumps(RLE), IN_MASK),
    ],
)
@pytest.mark.parametrize(("scale", "inside", "outside"), [("pixels", "149,20", "151,20"), (1000, "500,599", "499,599")])
def test_one_region_in_every_form_and_scale(tmp_path, target, metric, scale, inside, outside):
    path = task(tmp_path, target, metric, scale)
    assert [summary(model, path)["score"] for model in ("oracle", Scripted(inside), Scripted(outside))] == [1, 1, 0]
    assert summary("oracle", path)["chance"] == pytest.approx(0.1)


@pytest.mark.slow
def test_the_random_baseline_gets_the_chance(tmp_path):
    done = summary("random", task(tmp_path, [0, 0, 100, 100], BOX, rows=200))
    assert (done["score"], done["chance"], done["unparsed"]) == (pytest.approx(0.5, abs=0.1), 0.5, 0)


@pytest.mark.slow
def test_with_a_size_a_run_is_scored_again_without_its_pictures(cli, workdir):
    path = task(workdir, [100, 20, 150, 60], BOX | {"size": "{{ [200, 100] }}"})
    simple_evaluate(Scripted("(600, 400)"), tasks=[path], output_path="run")
    (workdir / "scene.png").unlink()
    assert cli("score", "run", "-o", "again").status == 0


@pytest.mark.parametrize(
    ("target", "metric", "keys", "message"),
    [
        ([1, 2, 3], BOX, {}, "is not a box of four numbers"),
        ([100, 20, 50, 40], BOX, {}, "box: xywh"),
        ([1, 2, 3, 4], BOX, {"doc_to_image": None}, "without the picture's size"),
        ([1, 2, 3, 4], BOX, {"filter_list": None}, "needs the `point` filter"),
        ([1, 2, 3, 4], BOX, {"scale": 999}, "scale is pixels, 1, 100 or 1000"),
        ([1, 2, 3, 4], {"metric": "point_in_box"}, {}, "missing key 'scale'"),
        ({"size": [2, 2], "counts": [1, 1]}, IN_MASK, {}, "don't add up"),
    ],
)
def test_faults_are_found_before_any_request(tmp_path, target, metric, keys, message):
    with pytest.raises(UsageError, match=message):
        summary(model := Scripted(), task(tmp_path, target, metric, **keys))
    assert model.requests == []


@pytest.mark.parametrize(
    ("target", "metric", "message"),
    [
        ([100, 20, 150, 60], BOX | {"scale": 1}, "No point of the picture"),
        ({"size": [2, 2], "counts": [4]}, IN_MASK, "No point of the picture"),
        ("lost.png", IN_MASK, "lost.png"),
    ],
)
def test_validate_fails_if_no_point_can_score(cli, workdir, target, metric, message):
    done = cli("validate", "--tasks", task(workdir, target, metric))
    assert done.status == 2
    assert message in done.err
