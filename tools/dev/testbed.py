"""Fetches what the tests and the benchmark run against. Usage: testbed.py [--matrix]"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import build_farm
import newer_bazels
import provide
from tfop import releases
from tfop.toolchain import environments

OLDEST, NEWEST = "1.15", "2.22"
SECOND_STABLE = "2.16"  # On this and the newest, `make test` calls one stable binary.
MATRIX = [OLDEST, "2.8", "2.13", "2.16", "2.20", NEWEST, "conda"]
STABLE_MATRIX = ["2.9", "2.13", "2.16", "2.20", NEWEST, "conda"]
BAZELS = ["6.6.0", releases.WORKSPACE_BAZEL, provide.PINNED_BAZEL]
_OLD_PYTHONS = {"1.15": "3.7", "2.8": "3.10", "2.9": "3.10"}
# The programs that the tests take from conda-forge, and their packages.
_CONDA_PROGRAMS = {
    "clangd-16": ["clang-tools 16.*", "clang-16"],  # clangd needs the compiler's own headers.
    "cmake": ["cmake"],
    "gdb": ["gdb <16"],  # gdb 18 rejects the line tables of the samples as gcc 12 builds them.
    "shellcheck": ["shellcheck"],
}
# What only the system can supply, and its Debian package.
_SYSTEM_FILES = {
    "clang-19": "clang-19 libc++-19-dev libc++abi-19-dev",  # As a user's own compiler with libc++.
    "nginx": "nginx-light",  # conda-forge's lacks WebDAV, without which a cache takes no uploads.
    "qemu-aarch64": "qemu-user",
    "qemu-x86_64": "qemu-user",  # conda-forge has QEMU only for other CPUs.
    "/usr/include/yaml.h": "libyaml-dev",  # A test links it as an example of a system package.
    "wine": "wine wine64",
}


def python(version: str) -> str:
    """Returns an interpreter of this version of Python."""
    if version == f"{sys.version_info[0]}.{sys.version_info[1]}":
        return sys.executable
    return str(provide.conda(f"python-{version}", f"python {version}.*", "pip") / "bin/python")


def tensorflow(version: str) -> str:
    """Returns an interpreter with this TensorFlow: a release, or "conda"."""
    if version == "conda":
        # TensorFlow needs this CPU level. A mirror may lack the package for this exact CPU.
        os.environ.setdefault("CONDA_OVERRIDE_ARCHSPEC", "x86_64_v3")
        prefix = provide.conda(
            "tensorflow-conda", "python 3.11.*", "pip", "tensorflow-cpu ==2.19.1"
        )
        return str(prefix / "bin/python")
    if releases.parse_release(metadata.version("tensorflow")) == releases.parse_release(version):
        return sys.executable
    return environments.fetch(version, python(_OLD_PYTHONS.get(version, "3.11")))


def bazel(version: str = provide.PINNED_BAZEL) -> Path:
    """Returns a Bazel that, like Bazel 7, does not scan TensorFlow's headers at each start."""
    if releases.parse_release(version)[0] >= 9:  # Bazel 9 builds nothing without a registry.
        return newer_bazels.bazel(version)
    real = shlex.quote(str(provide.conda_bazel(version)))
    return provide.write_script(
        provide.CACHE / f"test-bazel-{version}/bazel",
        f'[ "$1" != --version ] || exec {real} "$1"\n'
        f'exec {real} --host_jvm_args=-DBAZEL_TRACK_SOURCE_DIRECTORIES=0 "$@"',
    )


def cuda() -> Path:
    """Returns the CUDA toolkit that --hermetic uses."""
    return provide.conda("cuda")


def cuobjdump() -> Path:
    return provide.conda("cuobjdump", "cuda-version 12.9.*", "cuda-cuobjdump") / "bin/cuobjdump"


def pypi_cuda_13() -> Path:
    """Returns a CUDA 13 toolkit in PyPI's layout."""
    with provide.once("cuda-13-pypi") as folder:
        if folder:
            names = ["nvidia-cuda-nvcc", "nvidia-cuda-runtime", "nvidia-cuda-crt", "nvidia-nvvm"]
            install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--target", str(folder)]
            subprocess.check_call([*install, *(f"{name}==13.0.*" for name in names)])
    return provide.CACHE / "cuda-13-pypi/nvidia/cu13"


def new_sysroot() -> Path:
    """Returns a system's root with the headers of glibc 2.41, from Debian 13."""
    with provide.once("glibc-2.41") as folder:
        if folder:
            for package, architecture in (("libc6-dev", "amd64"), ("linux-libc-dev", "all")):
                provide.unpack_from_debian("trixie", architecture, package, folder)
    return provide.CACHE / "glibc-2.41"


def libtensorflow() -> Path:
    """Returns a folder with TensorFlow's C library and its headers."""
    os.environ.setdefault("CONDA_OVERRIDE_ARCHSPEC", "x86_64_v3")
    return provide.conda("libtensorflow", "libtensorflow ==2.19.1 cpu*")


def linter(name: str) -> str:
    specs = ["buildifier ==8.5.1", "actionlint", "clang-format 19.*"]
    return str(provide.conda("linters", *specs) / "bin" / name)


def find_tool(program: str) -> str:
    """Returns the path of a program or file that the tests need, given its name on Debian.

    It comes from conda-forge if that has it. Otherwise apt installs it, but only for root or in CI.
    """
    if program in _CONDA_PROGRAMS:
        name = program.partition("-")[0]
        return str(provide.conda(name, *_CONDA_PROGRAMS[program]) / "bin" / name)
    path = os.environ["PATH"] + ":/usr/sbin"
    if not shutil.which(program, os.F_OK, path):
        install = ["apt-get", "install", "-qqy", "--no-install-recommends"]
        install += _SYSTEM_FILES[program].split()
        if not os.environ.get("CI") and os.geteuid() != 0:
            sys.exit(f"error: The tests need {program}.\nfix: sudo {' '.join(install)}")
        sudo = ["sudo"] if os.geteuid() else []
        subprocess.check_call([*sudo, "apt-get", "update", "-qq"])
        subprocess.check_call([*sudo, *install], stdout=subprocess.DEVNULL)
    return shutil.which(program, path=path) or program


def bazelisk() -> Path:
    return provide.fetch_bazelisk()


def main(matrix: bool) -> None:
    for program in [*_CONDA_PROGRAMS, *_SYSTEM_FILES]:
        if matrix or program not in ("clang-19", "clangd-16", "gdb", "nginx", "wine"):
            find_tool(program)
    for version in MATRIX + STABLE_MATRIX if matrix else [OLDEST, SECOND_STABLE, NEWEST]:
        tensorflow(version)
    for version in BAZELS:
        provide.conda_bazel(version)
    for version in newer_bazels.VERSIONS if matrix else []:
        provide.conda_bazel(version)
    python("3.9")
    for name in ("clang", "sysroot", "python", "runtimes", "cuda", *(["gcc"] if matrix else [])):
        provide.conda(name)
    bazelisk()
    build_farm.fetch_programs()
    cuobjdump()
    pypi_cuda_13()
    linter("buildifier")


if __name__ == "__main__":
    main("--matrix" in sys.argv)
