"""`python -m stresskit`."""

import sys

from stresskit.cli import main

if __name__ == "__main__":
    sys.exit(main())
