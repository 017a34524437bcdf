"""Finds and removes the servers and output folders that Bazel leaves for the tests' workspaces."""

import contextlib
import getpass
import os
import subprocess
from pathlib import Path

import psutil

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# Bazel 6 knows no XDG_CACHE_HOME.
_OUTPUT_ROOTS = {
    cache / f"bazel/_bazel_{getpass.getuser()}" for cache in (_CACHE, Path.home() / ".cache")
}


def find_servers(folder):
    """Returns the running servers of the workspaces in `folder`, each with its workspace."""
    servers = {}
    for process in psutil.process_iter(["cmdline"]):
        for word in process.info["cmdline"] or []:
            option, _, workspace = word.partition("=")
            if option == "--workspace_directory" and Path(workspace).is_relative_to(folder):
                servers[process] = Path(workspace)
    return servers


def find_output_bases(folder):
    """Returns the output bases of the workspaces in `folder`, each with its workspace."""
    bases = {}
    for base in (base for root in _OUTPUT_ROOTS for base in root.glob("*")):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            workspace = Path(os.fsdecode((base / "DO_NOT_BUILD_HERE").read_bytes()))
            if workspace.is_relative_to(folder):
                bases[base] = workspace
    return bases


def remove(*paths):
    """Removes files and folders, also those that Bazel made read-only."""
    if paths:
        folders = ["-type", "d", "!", "-perm", "-u+rwx"]
        subprocess.check_call(["find", *paths, *folders, "-exec", "chmod", "u+rwx", "{}", ";"])
        subprocess.check_call(["rm", "-rf", *paths])


def _kill(process):
    """Ends a server with its workers and actions, which could go on writing to the output base."""
    with contextlib.suppress(psutil.NoSuchProcess):
        children = process.children()
        process.kill()
        for child in children:
            _kill(child)


def expunge(folder, keep=()):
    """Does what `bazel clean --expunge` would do for the workspaces in `folder`, except `keep`.

    That command takes seconds, starts a server if none runs, and fails if Bazel refuses the
    workspace's options. Returns the workspaces whose server ran.
    """
    servers = {server: root for server, root in find_servers(folder).items() if root not in keep}
    for server in servers:
        _kill(server)
    remove(*(base for base, root in find_output_bases(folder).items() if root not in keep))
    return sorted(servers.values())
