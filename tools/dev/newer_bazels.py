"""Provides Bazel 8 and 9 with a local registry, for the tests of builds that are not offline.

rules_cc and what it needs are the real ones. tfop's stubs stand for the other modules.
"""

from __future__ import annotations

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import provide
from tfop.plan import removed_rules, workspace_files
from tfop.workspace import stubs, write

_SKYLIB = ("bazelbuild/bazel-skylib", "1.8.2", "bce8d7f8de2e48033e771f9ccdd721edf9df84e8")
_FEATURES = ("bazel-contrib/bazel_features", "v1.30.0", "d5ecc8a30dff140d5ab89fee5457cf756a47c742")
# The rules_cc that each Bazel itself depends on. No package index has these.
_RULES_CC = {
    "8.7.0": ("bazelbuild/rules_cc", "0.1.1", "a1162270a0bb680190e8b4f3dab066f15a1ede6c"),
    "9.0.0": ("bazelbuild/rules_cc", "0.2.14", "285fdce428cf3c5cf8e35c9f0ac4247e8e27ec58"),
}
VERSIONS = list(_RULES_CC)
# Bazel's installation holds this repository, but not as a module.
_PLATFORMS = """module(name = "platforms")
bazel_dep(name = "rules_license", version = "1.0.0")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
"""
# The toolchain that rules_cc configures reads this even on Linux.
_XCODE = """def _impl(ctx):
    systems = ["ios", "visionos", "watchos", "tvos", "macos"]
    versions = {a + b: "1" for a in systems for b in ["_sdk_version", "_minimum_os_version"]}
    return apple_common.XcodeVersionConfig(
        xcode_version = "1", availability = "UNKNOWN", xcode_version_flag = "",
        include_xcode_execution_info = False, **versions)
xcode_config = rule(implementation = _impl)
"""
# What the real rules_cc loads, and tfop's stubs lack.
_MORE_FILES = {
    "apple_support": {
        "xcode/BUILD": "",
        "xcode/xcode_config.bzl": _XCODE,
        "xcode/available_xcodes.bzl": "available_xcodes = None",
        "xcode/xcode_version.bzl": "xcode_version = None",
    },
    "protobuf": {"bazel/common/BUILD": "", "bazel/common/proto_info.bzl": "ProtoInfo = provider()"},
}


def _clone(repository: str, tag: str, commit: str, home: Path) -> None:
    url = f"https://github.com/{repository}"
    clone = ["git", "-c", "advice.detachedHead=false", "clone", "-q", "--depth=1", "-b", tag]
    if subprocess.call([*clone, url, home]):
        sys.exit(
            f"error: The tests with real Bazel modules need {url}, which cannot be cloned.\n"
            f"fix: Name a mirror: git config --global url.MIRROR.insteadOf {url}"
        )
    subprocess.check_call(["git", "-C", home, "reset", "-q", "--hard", commit])


def _list_dependencies(module: str) -> list[tuple[str, str]]:
    return re.findall(r'(?m)^bazel_dep\(name = "(.*?)", version = "(.*?)"(?!.*dev_dep)', module)


def _publish(name: str, version: str, folder: Path) -> None:
    """Adds a module and its dependencies to the registry. All its versions have the same files."""
    entry, source = folder / "registry/modules" / name / version, folder / name
    if entry.exists():
        return
    if not source.exists():
        write.create_files(source, stubs.render_stub(name, 8, "", "") | _MORE_FILES.get(name, {}))
    text = (source / "MODULE.bazel").read_text()
    module = re.sub(r"(?ms)^module\(.*?\)", f'module(name = "{name}", version = "{version}")', text)
    location = json.dumps({"type": "local_path", "path": str(source)})
    write.create_files(entry, {"MODULE.bazel": module, "source.json": location})
    for dependency in _list_dependencies(module):
        _publish(*dependency, folder)


def _make_registry(version: str) -> Path:
    """Returns a folder with the registry. Like the real one, it has Bazel choose the versions."""
    with provide.once(f"registry-{version}") as folder:
        if folder:
            real = {"rules_cc": _RULES_CC[version], "bazel_skylib": _SKYLIB}
            for name, (repository, tag, commit) in (real | {"bazel_features": _FEATURES}).items():
                _clone(repository, tag, commit, folder / name)
            home = provide.conda_bazel(version).parents[1]
            (platforms,) = home.glob("share/bazel/install/*/platforms")
            shutil.copytree(platforms, folder / "platforms")
            (folder / "platforms/MODULE.bazel").write_text(_PLATFORMS)
            own = _list_dependencies((platforms.parent / "embedded_tools/MODULE.bazel").read_text())
            own += [("platforms", "0.0.7")]  # For local_config_platform, which has no such file.
            for module in [*own, *workspace_files.GENERATED_MODULES.items()]:
                _publish(*module, folder)
    return provide.CACHE / f"registry-{version}"


def bazel(version: str) -> Path:
    """Returns a Bazel that takes its modules from the local registry."""
    folder = _make_registry(version)
    # Bazel 9 loads no rule by itself, and Bazel 8 would ask the stubs for more than they have.
    autoloads = ",".join(removed_rules.AUTOLOADS) if version.startswith("8.") else ""
    options = [f"--registry={(folder / 'registry').as_uri()}", "--lockfile_mode=off"]
    options += [f"--incompatible_autoload_externally={autoloads}"]
    lines = "".join(f"common {shlex.quote(option)}\n" for option in options)
    write.replace_file(folder / "bazelrc", lines.encode())
    real = shlex.quote(str(provide.conda_bazel(version)))
    return provide.write_script(
        folder / "bin/bazel",
        f'[ "$1" != --version ] || exec {real} "$1"\n'
        f'exec {real} {shlex.quote(f"--bazelrc={folder}/bazelrc")} "$@"',
    )
