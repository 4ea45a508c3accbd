"""`harness export`"""

from pkgutil import resolve_name
from typing import Any

from harness.api.errors import UsageError
from harness.api.paths import user_path


def command(flags: dict[str, Any]) -> int:
    form = flags.pop("format")
    if "output_path" not in flags:
        raise UsageError("Name the folder to write to with --output_path.")
    folder = user_path(flags.pop("output_path"))
    for path in resolve_name(f"harness.exports.{form}:export")(flags, folder):
        print(f"Wrote {path}")
    return 0
