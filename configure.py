#!/usr/bin/env python3
"""Runs `tfop configure` on this checkout, without installing tfop."""

import sys
from pathlib import Path

if __name__ == "__main__":
    root = Path(__file__).resolve().parent
    sys.path.insert(0, str(root / "tools"))
    from tfop.cli import main

    sys.exit(main(["configure", "--workspace", str(root), *sys.argv[1:]]))
