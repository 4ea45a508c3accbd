"""A sequence that keeps none of its items."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, overload

T = TypeVar("T")


class LazySequence(Sequence[T]):
    """The items `item(0)` to `item(length - 1)`. Each is made whenever it is asked for."""

    def __init__(self, item: Callable[[int], T], length: int) -> None:
        self._item, self._positions = item, range(length)

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, self._positions)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        found = self._positions[index]
        return self._item(found) if isinstance(found, int) else list(map(self._item, found))
