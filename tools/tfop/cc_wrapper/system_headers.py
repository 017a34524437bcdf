"""Runs `cc` on a farm's worker with the sysroot's headers, which come as one archive.

As 2,000 inputs, they would cost the client more than all else that it does for a remote compile.
"""

from __future__ import annotations

import os
import subprocess
import tempfile

from . import header_archives, undeclared


def run(archive: str, sysroot: str, *command: str) -> int:
    """Runs `command` with TFOP_SYSROOT naming a folder that joins `sysroot` and the archive."""
    try:
        with tempfile.TemporaryDirectory() as whole:
            header_archives.extract(archive, whole)
            for parent, folders, _ in os.walk(whole):
                declared = os.path.abspath(sysroot) + parent[len(whole) :]
                folders[:] = [name for name in folders if os.path.isdir(f"{declared}/{name}")]
                undeclared.link_missing(declared, parent)
            code = subprocess.call(command, env={**os.environ, "TFOP_SYSROOT": whole})
    except OSError as error:
        return undeclared.report_failure(error)
    return 128 - code if code < 0 else code
