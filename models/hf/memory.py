"""Tensors kept by the content that they were computed from, within a number of bytes."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

import torch


class Memory:
    """What was used longest ago goes first."""

    def __init__(self, capacity: float) -> None:
        self._capacity = capacity
        self._tensors: OrderedDict[bytes, torch.Tensor] = OrderedDict()
        self._size = 0

    def recall(self, key: bytes) -> torch.Tensor | None:
        if key in self._tensors:
            self._tensors.move_to_end(key)
        return self._tensors.get(key)

    def keep(self, key: bytes, tensor: torch.Tensor) -> None:
        """`key` is new. The whole storage counts, since a view holds on to it."""
        self._tensors[key] = tensor
        self._size += tensor.untyped_storage().nbytes()
        while self._size > self._capacity:
            self._size -= self._tensors.popitem(last=False)[1].untyped_storage().nbytes()

    def clear(self) -> None:
        self._tensors.clear()
        self._size = 0


def content_key(*tensors: torch.Tensor, after: bytes = b"") -> bytes:
    """SHA-256 of every bit of `tensors`, and of what came before them."""
    key = hashlib.sha256(after)
    for tensor in tensors:
        key.update(f"{tensor.dtype}{tuple(tensor.shape)}".encode())
        key.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return key.digest()


@contextmanager
def replacing(owner: object, method: str, replacement: object) -> Iterator[None]:
    """For this one object, and only meanwhile: the same model may be trained or saved afterwards."""
    own = vars(owner)
    previous, own[method] = own.get(method), replacement
    try:
        yield
    finally:
        del own[method]
        if previous:
            own[method] = previous
