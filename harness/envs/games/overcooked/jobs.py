"""What a scripted chef should do next: a job is the cells, any of which it should go and use."""

from harness.envs.games.game import other
from harness.envs.games.overcooked.kitchen import (
    COUNTER,
    DISH,
    DISHES,
    ONION,
    ONIONS,
    POT,
    RECIPE,
    SOUP,
    THIN_SOUP,
    TILES,
    WINDOW,
    Cell,
    Kitchen,
)
from harness.envs.games.overcooked.routes import Job, steps_to

NO_JOB: Job = frozenset()


def team_job(kitchen: Kitchen, seat: int) -> Job:
    """It counts on the partner to use what the partner holds, and leaves an errand to whoever is nearer."""
    chef, partner = kitchen.chefs[seat], kitchen.chefs[other(seat)]

    def is_nearer(job: Job) -> bool:
        return (steps_to(chef, job), seat) < (steps_to(partner, job), other(seat))

    if chef.holds == ONION and _is_closed(kitchen):
        partner_can_go_on = not partner.holds or (kitchen.cooked and partner.holds != ONION)
        return NO_JOB if partner_can_go_on else _free_counters(kitchen)
    if chef.holds == DISH and not kitchen.cooked:
        return NO_JOB if partner.holds != DISH else _free_counters(kitchen)
    if chef.holds:
        return solo_job(kitchen, seat)
    pot, dishes, onions = _cells(POT), _supply(kitchen, DISH), _supply(kitchen, ONION)
    if kitchen.cooked:
        return onions if partner.holds == DISH or not (partner.holds or is_nearer(dishes)) else dishes
    if kitchen.onions == RECIPE:
        return pot if partner.holds or is_nearer(pot) else dishes
    if kitchen.onions == RECIPE - 1 and (partner.holds == ONION or not (partner.holds or is_nearer(onions))):
        return dishes
    return onions


def solo_job(kitchen: Kitchen, seat: int) -> Job:
    """The next thing in the recipe, as if nobody would help."""
    held = kitchen.chefs[seat].holds
    if held in (SOUP, THIN_SOUP):
        return _cells(WINDOW)
    if held:
        is_wanted = kitchen.cooked if held == DISH else not _is_closed(kitchen)
        return _cells(POT) if is_wanted else _free_counters(kitchen)
    if soups := _holding(kitchen, SOUP):
        return soups
    if kitchen.cooked:
        return _supply(kitchen, DISH)
    return _cells(POT) if kitchen.onions == RECIPE else _supply(kitchen, ONION)


def onions_job(kitchen: Kitchen, seat: int) -> Job:
    """Filling the pot and starting it."""
    held = kitchen.chefs[seat].holds
    if kitchen.cooked and held in (None, ONION):
        return NO_JOB if held else _supply(kitchen, ONION)
    return solo_job(kitchen, seat)


def dishes_job(kitchen: Kitchen, seat: int) -> Job:
    """Plating and serving."""
    held = kitchen.chefs[seat].holds
    if not kitchen.cooked and held in (None, DISH):
        return _supply(kitchen, DISH) if kitchen.onions and not held else NO_JOB
    return solo_job(kitchen, seat)


def _is_closed(kitchen: Kitchen) -> bool:
    """Whether the pot takes no more onions."""
    return bool(kitchen.cooked) or kitchen.onions == RECIPE


def _supply(kitchen: Kitchen, item: str) -> Job:
    return _cells(ONIONS if item == ONION else DISHES) | _holding(kitchen, item)


def _holding(kitchen: Kitchen, item: str) -> Job:
    return frozenset(cell for cell, each in kitchen.counters.items() if each == item)


def _free_counters(kitchen: Kitchen) -> Job:
    return _cells(COUNTER).difference(kitchen.counters)


def _cells(tile: str) -> frozenset[Cell]:
    return frozenset(cell for cell, each in TILES.items() if each == tile)
