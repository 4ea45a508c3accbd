"""Videos beyond the standard ones, small and at a low frame rate, judged by their decoded pixels."""

import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import center_of_mass

from harness.renderers.shell_game import renderer
from harness.renderers.shell_game.compositor import Compositor
from harness.renderers.shell_game.studio import Shot, Studio, to_srgb
from harness.suites.vet.documents import doc_of, plan_of
from harness.suites.vet.motion import TRACK_SCALE, frame_at, image_tracks, objects_at, static_scene_of
from harness.suites.vet.plan import Swap
from harness.suites.vet.source import ShellGameSource
from tests.renderers.shell_game.test_renderer import decode, psnr

pytestmark = [pytest.mark.blender, pytest.mark.slow]

FPS, SIZE = 2, (96, 72)
FIRST_HIDDEN_FRAME = {"cup": 4, "card": 3}


def small(game, index=0, **variant):
    """The source, and its plan with one swap of the first two objects."""
    source = ShellGameSource(Path(), game, count=index + 1, fps=FPS, resolution=SIZE, **variant)
    return source, replace(plan_of(source.doc(index)), swaps=(Swap(0, 1),))


def pictures_of(source, plan):
    doc = doc_of(plan, 0)
    return decode(source.locate(doc, doc["video"]))


def colours_along_tracks(pictures, plan):
    """Shaped (object, frame, channel)."""
    tracks = image_tracks(plan, np.arange(len(pictures)) / FPS) / TRACK_SCALE * SIZE
    columns, rows = np.moveaxis(tracks.astype(int), 2, 0)
    return pictures[np.arange(len(pictures)), rows, columns].astype(int)


@pytest.mark.parametrize(
    ("game", "variant"),
    [
        ("cup", {"varied": True}),
        ("card", {"varied": True}),
        ("cup", {"balls": 2}),
        ("cup", {"varied": True, "quality": "draft"}),
    ],
    ids=str,
)
def test_once_the_targets_are_hidden_no_pixel_depends_on_them(game, variant):
    source, plan = small(game, **variant)
    start, *others = ((slot + 1) % 3 for slot in plan.targets)
    other = replace(plan, start=start, other_balls=tuple(others), faces=plan.faces[-1:] + plan.faces[:-1])
    same = list(map(np.array_equal, pictures_of(source, plan), pictures_of(source, other)))
    assert not same[1]
    assert same[FIRST_HIDDEN_FRAME[game] :] == [True] * 5


def test_a_clear_cup_shows_its_ball_in_every_frame():
    source, plan = small("cup", cups="transparent")
    pictures = pictures_of(source, plan).astype(int)
    tracks = image_tracks(plan, np.arange(len(pictures)) / FPS) / TRACK_SCALE * SIZE
    for picture, (x, _) in zip(pictures, tracks[plan.start], strict=True):
        _, columns = np.nonzero(picture[..., 0] > 2 * picture[..., 1])
        assert columns.mean() == pytest.approx(x, abs=2)


def test_distinct_cups_keep_their_colours():
    source, plan = small("cup", cups="distinct")
    expected = {"Blue": (40, 110, 200), "Yellow": (200, 180, 40), "Black": (40, 40, 40)}
    for name, seen in zip(plan.cup_colours, colours_along_tracks(pictures_of(source, plan), plan), strict=True):
        assert np.abs(seen - expected[name]).max() < 50


@pytest.mark.parametrize(("game", "index"), [("cup", 2), ("card", 3)])
def test_a_varied_scene_matches_a_whole_render_and_has_its_objects_on_their_tracks(game, index):
    """These scenes are lit from the right and seen from aside."""
    plan = replace(small(game, index, varied=True)[1], resolution=(160, 120))
    with Studio(static_scene_of(plan), keep_shots=False) as studio:
        compositor = Compositor(studio)
        for time in (933, 2600):
            frame = frame_at(plan, time)
            whole = studio.render(Shot(studio.whole_picture, samples=64, shown=frame, printed=True))
            assert psnr(compositor.paint(frame), to_srgb(whole[..., :3])) > 38
        for prop, (centre,) in zip(objects_at(plan, time), image_tracks(plan, [time / 1000]), strict=True):
            alone = studio.render(Shot(studio.whole_picture, samples=1, shown=(prop,), table=False))[..., 3]
            across, down = np.add(center_of_mass(alone)[::-1], 0.5) - centre * (0.16, 0.12)
            assert abs(across) < 0.5
            assert abs(down - (game == "cup")) < 1  # A cup is wider at the bottom.


def test_a_card_that_is_edge_on_can_be_painted():
    plan = small("card")[1]
    with Studio(static_scene_of(plan)) as studio:
        paint = Compositor(studio).paint
        assert psnr(paint(frame_at(plan, 950)), paint(frame_at(plan, 951))) > 25


def test_varied_scenes_leave_only_their_videos_on_disk_and_one_scene_in_memory(tmp_path, monkeypatch):
    alive = weakref.WeakSet()

    def watched(*arguments, **options):
        alive.add(studio := Studio(*arguments, **options))
        return studio

    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path))
    monkeypatch.setattr(renderer, "Studio", watched)
    source = ShellGameSource(Path(), "card", count=3, swaps=0, fps=1, resolution=(48, 48), varied=True)
    for doc in map(source.doc, range(3)):
        source.locate(doc, doc["video"])
    assert {path.name for path in (tmp_path / "shell_game").iterdir()} == {"cards", "videos"}
    assert len(alive) <= 2  # The last, and the one that it replaced.
