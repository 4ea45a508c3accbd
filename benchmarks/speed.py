"""Every row of docs/speed.md, each beside its peer or baseline.

    python benchmarks/speed.py [PART ...]

The sizes suit 2 cores. Each part's own script takes others. It exits with 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable

import endpoint
import local_models
import long_video
import ranks
import rendering_peer
import scale
import startup
from loop.process import Row, any_missed, print_table

PARTS: dict[str, Callable[[], list[Row]]] = {
    "endpoint": endpoint.rows,
    "startup": startup.rows,
    "long_video": long_video.rows,
    "rendering": rendering_peer.rows,
    "scale": scale.rows,
    "ranks": ranks.rows,
    "local_models": lambda: local_models.rows(local_models.parser().parse_args([])),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"Unknown part {unknown.pop()!r}.")
    is_missed = False
    for part in parts:
        print_table(table := PARTS[part]())
        print(flush=True)
        is_missed |= any_missed(table)
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
