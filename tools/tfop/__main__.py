"""`python -m tfop`."""

import sys

from tfop.cli import main

sys.exit(main())
