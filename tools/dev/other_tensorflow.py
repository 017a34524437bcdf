"""Installs the TensorFlow of `make TENSORFLOW=REQUIREMENT`, with dependencies that suit it."""

from __future__ import annotations

import sys

from tfop.errors import TfopError
from tfop.toolchain import mending
from tfop.util import events, terminal

if __name__ == "__main__":
    try:
        with events.send_to(terminal.show):
            mending.install_beside_tfop(sys.argv[1])
    except TfopError as error:
        sys.exit(f"error: {error}")
