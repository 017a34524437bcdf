"""Fetches Bazel and other programs for development. As a script, it writes .venv/bin/bazel."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import lzma
import os
import platform
import re
import shlex
import shutil
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from tfop import releases
from tfop.errors import TfopError
from tfop.toolchain import tool_bundles
from tfop.toolchain.conda import Bundle, install
from tfop.util import events, terminal

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("TFOP_DEV_CACHE") or Path.home() / ".cache/tfop-dev").absolute()
PINNED_BAZEL = (ROOT / ".bazelversion").read_text().strip()
os.environ["TFOP_CACHE"] = str(CACHE)  # For the tfop that the tests run, too.

_DEBIAN = "http://deb.debian.org/debian"
# Its makers' npm package holds the program for every platform, and the program needs no Node.
_BAZELISK = "https://registry.npmjs.org/@bazel/bazelisk/-/bazelisk-1.28.1.tgz"
_BAZELISK_SHA256 = "77f7c13dbf204458e671ef05775089e9be95cfe894ec167bc8dadc72994c6734"


@contextlib.contextmanager
def once(name: str) -> Iterator[Path | None]:
    """Yields the cache folder `name` if the block still has to fill it, or else None."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder, done_mark = CACHE / name, CACHE / f"{name}.done"
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if done_mark.exists() and folder.exists():
            yield None
            return
        print(f"Installing {name} in {CACHE}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        yield folder
        done_mark.touch()


def conda(name: str, *specs: str) -> Path:
    """Returns a folder with these conda-forge packages, or without `specs`, tfop's own bundle."""
    finish = tool_bundles.finish_bazel if name.startswith("bazel") else None
    try:
        bundle = Bundle(name, specs, (), finish) if specs else tool_bundles.describe_bundle(name)
        with events.send_to(terminal.show):
            return install(bundle)
    except TfopError as error:
        sys.exit(f"error: {error}")


def write_script(path: Path, body: str) -> Path:
    """Writes a shell script in one step, since another test may be running the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    temporary.write_text(f"#!/bin/sh\n{body}\n")
    temporary.chmod(0o755)
    return temporary.replace(path)


def conda_bazel(version: str) -> Path:
    """Returns a launcher of conda-forge's Bazel, alone in its folder."""
    if version in (PINNED_BAZEL, releases.WORKSPACE_BAZEL) and sys.platform == "linux":
        return conda(f"bazel-{version}") / tool_bundles.BAZEL_LAUNCHER
    return conda(f"bazel-{version}", f"bazel =={version}") / tool_bundles.BAZEL_LAUNCHER


def download(url: str, sha256: str, path: Path) -> None:
    """Downloads a file, and keeps it only if it has this SHA-256."""
    try:
        with urllib.request.urlopen(url, timeout=120) as response:
            data = response.read()
    except OSError as error:
        sys.exit(f"error: Cannot download {url}: {error}\nfix: Put bazel on PATH.")
    if hashlib.sha256(data).hexdigest() != sha256:
        sys.exit(f"error: {url} has the wrong checksum.\nfix: Put bazel on PATH.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def download_wheel(requirement: str, for_python: str, tag: str | None = None) -> Path:
    """Returns a wheel from PyPI, for the version of Python `for_python`, and the platform `tag`."""
    name = "-".join(filter(None, ["wheel", requirement.replace("==", "-"), tag]))
    with once(name) as folder:
        if folder:
            download = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps"]
            options = [f"--dest={folder}", f"--python-version={for_python}"]
            if tag:
                options.append(f"--platform={tag}")
            subprocess.check_call([*download, *options, requirement])
    return next((CACHE / name).glob("*.whl"))


def unpack_from_debian(release: str, architecture: str, package: str, folder: Path) -> None:
    """Unpacks a package of any release of Debian into a folder."""
    listing = f"{_DEBIAN}/dists/{release}/main/binary-{architecture}/Packages.xz"
    with urllib.request.urlopen(listing) as response:
        index = lzma.decompress(response.read()).decode()
    path = re.findall(rf"(?m)^Filename: (\S*/{package}_\S*)$", index)[-1]
    archive, _ = urllib.request.urlretrieve(f"{_DEBIAN}/{path}")
    subprocess.check_call(["dpkg-deb", "-x", archive, folder])
    os.remove(archive)


def fetch_bazelisk() -> Path:
    with once("bazelisk-1.28.1") as folder:
        if folder:
            download(_BAZELISK, _BAZELISK_SHA256, folder / "package.tgz")
            subprocess.check_call(["tar", "xzf", "package.tgz"], cwd=folder)
    cpu = "arm64" if platform.machine() in ("arm64", "aarch64") else "amd64"
    return CACHE / f"bazelisk-1.28.1/package/bazelisk-{sys.platform}_{cpu}"


def bazel_version(program: str | Path) -> str | None:
    """Returns the version of a Bazel, or None unless it works and tfop supports it."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        answer = subprocess.run(
            [program, "--version"], cwd=ROOT, capture_output=True, text=True, timeout=300
        )
        match = re.search(r"^bazel ((6\.[5-9]|[789]\.\d+)\.\d+)", answer.stdout, re.M)
        return match[1] if match else None
    return None


def bazel(avoid: Path) -> Path:
    """Returns a working Bazel from PATH, but not from the folder `avoid`, or else fetches one."""
    for name in ("bazelisk", "bazel"):
        program = shutil.which(name)
        if program and Path(program).parent != avoid and bazel_version(program):
            return Path(program).absolute()
    return conda_bazel(PINNED_BAZEL) if sys.platform == "linux" else fetch_bazelisk()


def find_free_port() -> int:
    """Returns a port on loopback for a server that a test or the benchmark starts."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


if __name__ == "__main__":
    scripts = ROOT / ".venv/bin"
    write_script(scripts / "bazel", f'exec {shlex.quote(str(bazel(avoid=scripts)))} "$@"')
