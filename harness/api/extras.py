"""Optional dependencies, and the exact line that installs them."""

import json
import shlex
import sys
from importlib import metadata
from importlib.util import find_spec
from urllib.parse import urlparse
from urllib.request import url2pathname

from harness.api.errors import UsageError

_DISTRIBUTION = "visual-harness"


def install_line(extra: str) -> str:
    """The command that adds `extra` to this interpreter, from wherever harness itself was installed."""
    origins = (found.read_text("direct_url.json") for found in metadata.distributions(name=_DISTRIBUTION))
    origin = json.loads(next(filter(None, origins), "{}"))
    if "dir_info" in origin:
        editable = ["--editable"] if origin["dir_info"].get("editable") else []
        target = [*editable, f"{url2pathname(urlparse(origin['url']).path)}[{extra}]"]
    else:
        # pip reads the extras of a distribution that is already installed.
        target = [f"{_DISTRIBUTION}[{extra}]"]
    return shlex.join([sys.executable, "-m", "pip", "install", *target])


def require(extra: str, *modules: str) -> None:
    """Refuse to go on unless `modules` are installed. Imports only the packages above them."""
    missing = [module for module in modules if not _is_installed(module)]
    if missing:
        raise UsageError(
            f"The '{extra}' extra is not installed (missing: {', '.join(missing)}). Install it with:\n"
            f"    {install_line(extra)}"
        )


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # The package above it is missing too.
        return False
