"""The source `seeds`, for environments that make each episode from a number."""

from pathlib import Path

from harness.api.source import Doc, Source
from harness.utils.hashing import derive_seed

_SEEDS = 2**32
"""NumPy's older generator, which many environments use, takes no larger seed."""


class SeedSource(Source):
    """Documents such as `{"seed": 1234}`, all different."""

    schema = "seeds"
    is_seeded = True
    training_warning = (
        "Training uses other seeds than the evaluation. If the environment has few starting states, training may "
        "still include the evaluation's episodes."
    )

    def __init__(self, folder: Path, *, count: int, seed: int = 0) -> None:
        self._count = count
        # Counting from `seed` itself would give seeds 0 and 1 almost the same documents.
        self._first = derive_seed("seeds", seed)

    def __len__(self) -> int:
        return self._count

    def doc(self, index: int) -> Doc:
        return {"seed": (self._first + index) % _SEEDS}
