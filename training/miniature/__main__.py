"""`python -m harness.training.miniature`"""

import sys

from harness.training.miniature.command_line import main

sys.exit(main())
