"""Adapters for extensions written for the first release.

Its sources and environments need no base class, name three attributes differently, and have a capability if they have
its methods. Its models may use the name of a later method for something of their own.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from types import MethodType
from typing import Any, TypeVar

_OLD_NAMES = {
    "other_models": "guests",
    "baseline_settings": "for_baselines",
    "dry_run_documents": "rehearsed_documents",
}
_IMPLIED_BY = {
    "generates_media": ("check_renderer", "media_names", "metadata_files"),
    "has_animations": ("animations",),
}
_CLASS_ATTRIBUTES = (
    *("metrics", "baseline_settings", "dry_run_documents", "uses_seed"),
    *("needs_outside_data", "is_seeded", "path_key", "is_single_turn"),
    *("self_play_seats", "self_play_settings", "training_warning"),
)
_MISSING = object()
_Result = TypeVar("_Result")


def adapted(cls: Callable[..., Any], base: type) -> Callable[..., Any]:
    """A stand-in for another package's class. It and the objects that it builds have every member of `base`.

    The class itself is neither changed nor subclassed, so its metaclass, slots and frozen fields don't matter.
    """
    names = [name for name in vars(base) if not name.startswith("_")]

    @wraps(cls, updated=())
    def build(*arguments: Any, **settings: Any) -> Any:
        built = cls(*arguments, **settings)
        is_current = all(_member(built, base, name) == getattr(built, name, _MISSING) for name in names)
        return built if is_current else _Adapter(built, base)

    vars(build).update({name: _member(cls, base, name) for name in names if name in _CLASS_ATTRIBUTES})
    return build


def optional_method(default: Callable[..., _Result], owner: object, *arguments: object) -> Callable[..., _Result]:
    """`owner`'s version of a base class's method, or `default` itself if that version can't take such arguments."""
    own: Callable[..., _Result] = getattr(owner, default.__name__)
    try:
        inspect.signature(own).bind(*arguments)
    except (TypeError, ValueError):
        return MethodType(default, owner)
    return own


def call_optional(default: Callable[..., _Result], owner: object, *arguments: object) -> _Result:
    """Call `owner`'s version of a base class's method, or `default` itself if `owner` has another use for the name."""
    return optional_method(default, owner, *arguments)(*arguments)


class _Adapter:
    """Looks each member up when it is used, since an object may replace its own methods as it plays."""

    def __init__(self, built: Any, base: type) -> None:
        self._built, self._base = built, base

    def __len__(self) -> int:
        return len(self._built)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A package's own code, such as a source's `check`, may test an environment with `isinstance`."""
        return type(self._built)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `copy` asks for these before `_built` is set.
            raise AttributeError(name)
        return _member(self._built, self._base, name) if name in vars(self._base) else getattr(self._built, name)


def _member(owner: Any, base: type, name: str) -> Any:
    """The member of a class or an object under its old name or its new one, or else the default of `base`."""
    default = getattr(base, name)
    for spelling in (_OLD_NAMES.get(name, name), name):
        found = _own(owner, base, spelling)
        if found is not _MISSING and (callable(found) or not callable(default)):  # A setting may be called `check`.
            return found
    if name in _IMPLIED_BY:
        return all(callable(_own(owner, base, method)) for method in _IMPLIED_BY[name])
    return MethodType(default, owner) if callable(default) else default


def _own(owner: Any, base: type, name: str) -> Any:
    """What `owner` would have without the defaults of `base`, which hide those of a mixin that is listed after it."""
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__
    if base in classes and name in vars(base):
        nearer = (owner, *classes[: classes.index(base)])
        if not any(name in getattr(place, "__dict__", ()) for place in nearer):
            owner = super(base, owner)
    return getattr(owner, name, _MISSING)
