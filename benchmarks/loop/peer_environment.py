"""An environment for the peers, made from PyPI on first use."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from harness.media.cache import cache_path

PEERS = ("lm-eval[api]==0.4.13", "inspect-ai==0.3.285", "lmms-eval==0.7.3")
# lmms-eval's video reader, and two whose later releases break Inspect AI and lmms-eval.
_THEY_NEED = ("decord2", "agent-client-protocol<1", "filelock<4")


def peers_python() -> Path:
    """It sees the project's packages behind its own, which saves installing torch again. pip leaves those alone."""
    folder = cache_path("peers", [PEERS, _THEY_NEED, sys.prefix], "")
    python, done = folder / "bin" / "python", folder / "done"
    if not done.exists():
        print(f"Installing {', '.join(PEERS)} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        (packages / "project.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *PEERS, *_THEY_NEED], check=True)
        done.touch()
    return python
