"""Provides Bazel 8 and 9 for the tests, with local modules in place of Bazel's registry.

rules_cc is the real one. Placeholders stand for the modules that a C++ build does not use.
"""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import provide
from tfop.toolchain import tool_bundles
from tfop.toolchain.conda import Bundle, install
from tfop.workspace import render

VERSIONS = {8: "8.7.0", 9: "9.0.0"}
# Bazel 9 has no C++ rules of its own. No package index has a rules_cc that is new enough for it.
_CLONES = {
    "rules_cc": ("bazelbuild/rules_cc", "0.2.14", "285fdce428cf3c5cf8e35c9f0ac4247e8e27ec58"),
    "bazel_skylib": (
        "bazelbuild/bazel-skylib",
        "1.8.2",
        "bce8d7f8de2e48033e771f9ccdd721edf9df84e8",
    ),
    "bazel_features": (
        "bazel-contrib/bazel_features",
        "v1.30.0",
        "d5ecc8a30dff140d5ab89fee5457cf756a47c742",
    ),
}
# Bazel's installation holds this repository, but not as a module.
_PLATFORMS = """module(name = "platforms")
bazel_dep(name = "rules_license")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
"""
# The C++ toolchain reads this even on Linux.
_XCODE = """def _impl(ctx):
    systems = ["ios", "visionos", "watchos", "tvos", "macos"]
    versions = {a + b: "1" for a in systems for b in ["_sdk_version", "_minimum_os_version"]}
    return apple_common.XcodeVersionConfig(
        xcode_version = "1", availability = "UNKNOWN", xcode_version_flag = "",
        include_xcode_execution_info = False, **versions)
xcode_config = rule(implementation = _impl)
"""
# It passes files on as the real one does.
_PY_LIBRARY = """def _impl(ctx):
    below = [target[DefaultInfo].default_runfiles for target in ctx.attr.data + ctx.attr.deps]
    runfiles = ctx.runfiles(ctx.files.srcs + ctx.files.data).merge_all(below)
    return DefaultInfo(files = depset(ctx.files.srcs), runfiles = runfiles)
_LISTS = {name: attr.label_list(allow_files = True) for name in ["data", "deps", "srcs"]}
py_library = rule(implementation = _impl, attrs = _LISTS)
"""


def _empty_rules(package: str, *rules: str) -> dict[str, str]:
    body = "(name, **_):\n    native.filegroup(name = name, visibility = ['//visibility:public'])"
    return {f"{package}/BUILD": ""} | {
        f"{package}/{rule}.bzl": f"def {rule}{body}" for rule in rules
    }


_FILES = {
    "apple_support": _empty_rules("xcode", "available_xcodes", "xcode_version")
    | {"xcode/xcode_config.bzl": _XCODE},
    "bazel_features": {"features.bzl": "bazel_features = struct()\n"},
    "protobuf": {"bazel/common/BUILD": "", "bazel/common/proto_info.bzl": "ProtoInfo = provider()"},
    "rules_python": {"python/defs.bzl": _PY_LIBRARY},
    "rules_shell": _empty_rules("shell", "sh_binary", "sh_library", "sh_test"),
}


def program(major: int) -> Path:
    if major != 8:
        return provide.conda_bazel(VERSIONS[major])
    # It does not solve for want of two Java tools, so the list has its other dependencies.
    pinned = Path(__file__).with_name("bazel-8.txt").read_text().splitlines()
    bundle = Bundle(f"bazel-{VERSIONS[8]}", [], pinned, tool_bundles.finish_bazel)
    return install(bundle) / tool_bundles.BAZEL_LAUNCHER


def _from_debian(folder: Path) -> None:
    for module, package in (("rules_cc", "bazel-rules-cc"), ("bazel_skylib", "bazel-skylib")):
        provide.unpack_from_debian("sid", "all", package, folder / package)
        top = min((folder / package).rglob("MODULE.bazel"), key=lambda path: len(path.parts))
        top.parent.rename(folder / module)
    macros = folder / "rules_cc/cc/defs.bzl"  # Debian's is for Bazel 7, which had this rule.
    macros.write_text(macros.read_text().replace("native.cc_proto_library", "None"))


def _from_github(folder: Path) -> None:
    for module, (repository, tag, commit) in _CLONES.items():
        url, home = f"https://github.com/{repository}", folder / module
        clone = ["git", "-c", "advice.detachedHead=false", "clone", "-q", "--depth=1", "-b", tag]
        if subprocess.call([*clone, url, home]):
            sys.exit(
                f"error: Bazel 9 needs {url}, which cannot be cloned.\n"
                f"fix: Name a mirror: git config --global url.MIRROR.insteadOf {url}"
            )
        subprocess.check_call(["git", "-C", home, "reset", "-q", "--hard", commit])


def _modules(major: int) -> Path:
    with provide.once(f"modules-{VERSIONS[major]}") as folder:
        if folder:
            (folder / "registry").mkdir(parents=True)
            (_from_debian if major == 8 else _from_github)(folder)
            (platforms,) = program(major).parents[1].glob("share/bazel/install/*/platforms")
            shutil.copytree(platforms, folder / "platforms")
            (folder / "platforms/MODULE.bazel").write_text(_PLATFORMS)
            needs = (platforms.parent / "embedded_tools/MODULE.bazel").read_text()
            for name in re.findall(r'(?m)^bazel_dep\(name = "(.*?)"(?!.*None)', needs):
                if not (folder / name).exists():
                    for path, text in (
                        render.render_stub_repository(name, "", "") | _FILES.get(name, {})
                    ).items():
                        (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
                        (folder / name / path).write_text(text)
            modules = sorted(path.parent for path in folder.glob("*/MODULE.bazel"))
            options = [f"--override_module={module.name}={module}" for module in modules]
            options += [f"--registry={(folder / 'registry').as_uri()}", "--lockfile_mode=off"]
            options += ["--incompatible_autoload_externally="]
            (folder / "bazelrc").write_text(
                "".join(f"common {shlex.quote(option)}\n" for option in options)
            )
    return provide.CACHE / f"modules-{VERSIONS[major]}/bazelrc"


def bazel(major: int) -> Path:
    real, options = shlex.quote(str(program(major))), shlex.quote(f"--bazelrc={_modules(major)}")
    return provide.write_script(
        provide.CACHE / f"offline-bazel-{major}/bazel",
        f'[ "$1" != --version ] || exec {real} "$1"\nexec {real} {options} "$@"',
    )
