"""Runs a command as one of the ranks that ``-n`` starts.

With ``python -m parablocks``, a folder of that name in the working folder would hide the package.
"""

import sys

from parablocks.cli import main

if __name__ == "__main__":
    sys.exit(main())
