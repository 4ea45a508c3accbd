"""Checking the whole numbers that games and their players take."""

from harness.api.errors import UsageError


def check_counts(origin: str, most: int, *, least: int = 1, **counts: object) -> None:
    for name, count in counts.items():
        if type(count) is not int or not least <= count <= most:
            raise UsageError(f"{origin}: {name} is {count!r}. Set it to a whole number from {least} to {most:,}.")
