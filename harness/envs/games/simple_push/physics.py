"""mpe2's step for many futures at once, which its own world is too slow for. A point is a complex number."""

import numpy as np
from numpy.typing import NDArray

from harness.envs.games.simple_push.rules import FORCE

TIME_STEP, DAMPING = 0.1, 0.25

_TOUCHING, _CONTACT_FORCE, _CONTACT_MARGIN = 0.1, 100, 0.001

Points = NDArray[np.complex128]


def advance(places: Points, velocities: Points, pushes: Points) -> tuple[Points, Points]:
    """Each has a row for each disc, and a column for each future."""
    apart = places - places[::-1]
    distance = np.maximum(abs(apart[0]), 1e-12)
    overlap = _CONTACT_MARGIN * np.logaddexp(0, (_TOUCHING - distance) / _CONTACT_MARGIN)
    forces = FORCE * pushes + apart * (_CONTACT_FORCE * overlap / distance)
    return places + TIME_STEP * velocities, (1 - DAMPING) * velocities + TIME_STEP * forces


def push_along(offsets: Points) -> Points:
    """The push that points most nearly along each. Left or right wins a tie."""
    return np.where(abs(offsets.real) >= abs(offsets.imag), np.sign(offsets.real), 1j * np.sign(offsets.imag))
