"""``python -m parablocks``."""

import sys

from parablocks.cli import main

sys.exit(main())
