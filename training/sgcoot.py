"""Train SGCoT: `accelerate launch training/sgcoot.py`. See docs/training.md, or give --help."""

import sys

from harness.training.command_line import main

if __name__ == "__main__":
    sys.exit(main())
