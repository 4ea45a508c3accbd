from collections import Counter
from dataclasses import replace
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pytest

from harness.suites.vet.documents import plan_of
from harness.suites.vet.generation import generate_plans, with_distinct_cups, with_varied_scenes
from harness.suites.vet.scene import COLOURS, DISTINCT_CUPS, TABLES
from harness.suites.vet.source import ShellGameSource

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def scenes(game="cup", count=100, seed=0, games=0):
    plans = with_varied_scenes(islice(generate_plans(game, 3, 5, games), count), seed)
    return [(plan.look, plan.view) for plan in plans]


@pytest.mark.parametrize("game", ["cup", "card"])
def test_a_scene_depends_on_the_seed_and_the_index_but_not_on_the_game_played(game):
    assert scenes(game) == scenes(game, games=1)
    assert len({*scenes(game), *scenes(game, seed=1)}) == 200


def test_every_part_of_the_scene_varies():
    looks, views = zip(*scenes(count=200), strict=True)
    assert all(len(set(values)) >= 3 for values in (*zip(*looks, strict=True), *zip(*views, strict=True)))
    assert {look.table for look in looks} == set(TABLES)


def test_nothing_is_drawn_on_its_own_colour():
    pairs = {(look.table, look.colour) for game in ("cup", "card") for look, _ in scenes(game, 500)}
    assert not pairs & {("marble", "White"), ("blue felt", "Navy"), ("red felt", "Maroon"), ("slate", "Black")}
    assert all(look.ball != look.colour for look, _ in scenes(count=200))


@pytest.mark.parametrize("dress", [with_varied_scenes, with_distinct_cups])
def test_the_games_stay_as_dealt(dress):
    plans = list(islice(generate_plans("cup", 3, 5, 0), 20))
    assert [replace(plan, look=None, view=None, cup_colours=()) for plan in dress(plans, 0)] == plans


@pytest.mark.parametrize("objects", [2, 3, 7])
def test_the_colour_of_the_balls_cup_says_nothing_of_the_answer(objects):
    plans = list(with_distinct_cups(islice(generate_plans("cup", objects, 5, 0), 2 * objects**2), 0))
    assert all(len(set(plan.cup_colours)) == objects for plan in plans)
    assert set(Counter((plan.cup_colours[plan.start], plan.answer) for plan in plans).values()) == {2}


@pytest.mark.parametrize("vision", VISION)
def test_distinct_cups_differ_with_any_colour_vision(vision):
    seen = [np.sqrt(np.clip(np.dot(VISION[vision], COLOURS[name]), 0, 1)) for name in DISTINCT_CUPS]
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen[:3], 2)) > 0.5
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen, 2)) > 0.1


def mixed(**settings):
    source = ShellGameSource(Path(), "cup", count=12, **settings)
    return [plan_of(source.doc(index)) for index in range(12)]


def test_scenes_and_speeds_are_mixed_evenly_and_leave_the_games_alone():
    plans = mixed(scene=[0, 1, 2], speed=[1, 2])
    assert list(Counter(plan.look for plan in plans).values()) == [4, 4, 4]
    assert Counter(plan.speed for plan in plans) == {1: 6, 2: 6}
    assert [replace(plan, look=None, speed=1.0) for plan in plans] == mixed()


def test_a_scenes_number_decides_its_look_whatever_the_seed():
    assert len({plan.look for seed in (0, 1) for plan in mixed(scene=7, seed=seed)} - {None}) == 1
