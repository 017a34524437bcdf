"""Sets runpaths with patchelf, and makes a manylinux wheel with auditwheel."""

from __future__ import annotations

import os
import re
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.tags import Tag

from tfop.binary import elf, tensorflow_names
from tfop.binary.contents import Contents, scan
from tfop.catalogue.findings import refuse
from tfop.check import linkage, needs
from tfop.errors import InputError, TfopError
from tfop.probe import linker
from tfop.util import events, process
from tfop.wheel import archive, dist_info, extensions, tags
from tfop.wheel.repair import portability

# TensorFlow's libraries must be the ones in the process, and the driver's the machine's.
EXCLUDED = [*tensorflow_names.LIBRARY_GLOBS, "libcuda.so*", "libnvidia-*.so*"]
_OF_THE_SYSTEM = re.compile(r"ld-|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|util|z)\.so")
_INSTALL = f"{sys.executable} -m pip install auditwheel patchelf"


def _format_search_path() -> str:
    # The last: the scripts of a user site or of an isolated build, seen from its site-packages.
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
    folders += [os.path.normpath(f"{entry}/../../../bin") for entry in sys.path if entry]
    return os.pathsep.join(folders)


def run_patchelf(*arguments: str) -> None:
    program = shutil.which("patchelf", path=_format_search_path()) or "patchelf"
    result = process.run([program, *arguments], fix=_INSTALL, timeout=600)
    if result.code:
        raise TfopError(
            f"patchelf failed.{result.format_tail()}", f"Upgrade it: {_INSTALL} --upgrade"
        )


def _route_to_nearest(user: elf.Library, places: list[Path]) -> str:
    routes = [os.path.relpath(place.parent, user.path.parent) for place in places]
    route = min(routes, key=lambda route: route.count(".."))
    return "$ORIGIN" if route == "." else f"$ORIGIN/{route}"


def _set_runpaths(contents: Contents) -> list[str]:
    """Lets libraries find each other, and returns the build machine's folders that it removed."""
    libraries, removed = [*contents.binaries, *contents.bridges], []
    for library in libraries:
        kept = [
            entry
            for entry in library.runpath
            if re.match(r"\$\{?ORIGIN", entry) and not re.search(r"_solib|\.runfiles", entry)
        ]
        removed += [entry for entry in library.runpath if entry.startswith("/")]
        for name in library.needed:
            if places := [other.path for other in libraries if other.path.name == name]:
                kept.append(_route_to_nearest(library, places))
        if extensions.is_importable(library) and any(
            map(tensorflow_names.is_library, library.needed)
        ):
            # It may be imported before TensorFlow.
            kept.append(_route_to_nearest(library, [contents.root / "tensorflow/library"]))
        kept = list(dict.fromkeys(kept))
        if kept != library.runpath:
            kind = ["--force-rpath"] if library.runpath_is_inherited and library.runpath else []
            # Setting overwrites the old text. Removing alone would leave it in the file.
            run_patchelf(*kind, "--set-rpath", ":".join(kept), str(library.path))
            if not kept:
                run_patchelf("--remove-rpath", str(library.path))
    return removed


def bundle(contents: Contents, stem: str, supplied: Sequence[Path]) -> Contents:
    """Copies the needed ones of `supplied` into a wheel that auditwheel does not repair."""
    folder = contents.root / f"{stem.partition('-')[0]}.libs"
    present = {library.path.name for library in contents.libraries}
    others = [elf.Library(path) for path in supplied if path.name not in present]
    for library in needs.list_linked(contents.libraries, others):
        if library in others:
            folder.mkdir(exist_ok=True)
            shutil.copyfile(library.path, folder / library.path.name)
    _set_runpaths(scan(contents.root))
    return scan(contents.root, contents.roles)


def _explain_failure(result: process.Result, policy: str, machine: str) -> TfopError:
    if "No module named auditwheel" in result.output:
        return TfopError("tfop needs auditwheel to repair a wheel.", _INSTALL)
    if "invalid choice" in result.output:
        fix = f"Name one such as manylinux_2_28_{machine}."
        return InputError(f"{policy} is not a policy that auditwheel knows.", fix)
    if re.search("too-recent|too recent|blacklisted", result.output) or result.code == 0:
        named = re.match(r"manylinux(2014|_2_28|_2_34)_", policy.replace("_2_17_", "2014_"))
        image = f"manylinux{named[1] if named else '_2_28'}_{machine}"
        return TfopError(
            f"This toolchain's glibc or libstdc++ is too new for the policy {policy}.",
            f"Build in quay.io/pypa/{image}, or leave out --plat. For manylinux_2_24 and later, "
            "--hermetic is enough. TensorFlow 2.9 and newer need manylinux_2_24 or later.",
        )
    if absent := re.search(r'required library "(.+?)" could not be located', result.output):
        return TfopError(
            f"An op needs {absent[1]}, which auditwheel cannot find for bundling.",
            "Put its folder on LD_LIBRARY_PATH, or leave it out with --exclude.",
        )
    return TfopError(
        f"auditwheel failed.{result.format_tail()}",
        "Correct what auditwheel names, or pass --no-repair.",
    )


def _require_old_enough(contents: Contents, folders: list[str], policy: str) -> None:
    """Blames the libraries that would be bundled, if they alone keep the wheel from the policy."""
    cache, bundled = linker.probe(sys.executable).cache, []
    for name in {name for binary in contents.binaries for name in binary.needed}:
        places = map(Path, [*(f"{folder}/{name}" for folder in folders), *cache.get(name, [])])
        if _OF_THE_SYSTEM.match(name) or tensorflow_names.is_library(name):
            continue
        if path := next(filter(elf.is_elf, places), None):
            bundled.append(elf.Library(path))
    if demands := portability.describe_demands(contents.binaries, bundled):
        raise TfopError(f"The policy {policy} cannot be met: {demands}.", portability.ADVICE)


def _warn_of_demands(contents: Contents, platform: str) -> None:
    """Names the bundled libraries that keep a repaired wheel from an older tag."""

    def is_bundled(binary: elf.Library) -> bool:
        if contents.roles:
            return contents.roles.get(binary.label, "dependency") == "dependency"
        return binary.path.parent.name.endswith(".libs")

    bundled = list(filter(is_bundled, contents.binaries))
    own = [binary for binary in contents.binaries if binary not in bundled]
    if demands := portability.describe_demands(own, bundled):
        events.report("warning", f"The tag is {platform} because {demands}. {portability.ADVICE}")


def _pack_binaries(contents: Contents, stem: str, machine: str, scratch: Path) -> Path:
    """Makes a wheel of the ELF files alone, since auditwheel holds whole files in memory."""
    info, tag = scratch / f"{stem}.dist-info", Tag(*tags.ANY_PYTHON, f"linux_{machine}")
    dist_info.write_wheel_file(info, [tag])
    files = {binary.label: binary.path for binary in (*contents.binaries, *contents.bridges)}
    files[f"{info.name}/WHEEL"] = info / "WHEEL"
    return archive.pack(files, info.name, scratch / f"{stem}-{tag}.whl")


def repair(
    contents: Contents,
    stem: str,
    policy: str | None,
    excluded: Sequence[str],
    supplied: Sequence[Path] = (),
) -> tuple[Contents, list[str]]:
    """Has auditwheel repair an unpacked wheel. Returns its new contents and its platform tags.

    Args:
      contents: the unpacked wheel.
      stem: its name and version, as in its file name.
      policy: the manylinux policy to meet. By default, it is the oldest that can be met.
      excluded: patterns of the libraries not to bundle.
      supplied: libraries that it may need, and that lie off its runpaths.
    """
    refuse(linkage.check_files(contents, contents.libraries))
    if not contents.libraries:
        raise InputError("The wheel holds no library.", "List the op libraries in its `deps`.")
    machine = contents.libraries[0].machine
    # A manylinux image names its own policy, which says nothing of a build for another CPU.
    images_own = os.environ.get("AUDITWHEEL_PLAT", "")
    if tags.find_policy_cpu(images_own) not in ("", machine):
        images_own = ""
    policy = policy or images_own or "auto"
    if policy != "auto" and not policy.endswith(machine):
        policy += f"_{machine}"
    folders = [str(path.parent) for path in supplied] + _set_runpaths(contents)
    folders += [os.environ.get("LD_LIBRARY_PATH", "")]
    command = [sys.executable, "-m", "auditwheel", "repair", f"--plat={policy}"]
    command += ["--only-plat"] if policy != "auto" else []
    command += [f"--exclude={name}" for name in (*EXCLUDED, *excluded)]
    variables = os.environ | {
        "PATH": _format_search_path(),
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders)),
    }
    with tempfile.TemporaryDirectory(dir=contents.root.parent) as name:
        scratch, unpacked = Path(name), Path(name, "unpacked")
        command += ["-w", "repaired", str(_pack_binaries(contents, stem, machine, scratch))]
        result = process.run(command, fix=_INSTALL, timeout=3600, env=variables, cwd=name)
        repaired = [*scratch.glob("repaired/*manylinux*.whl"), *scratch.glob("repaired/*musl*")]
        if result.code or not repaired:
            if re.search("too.recent", result.output):
                _require_old_enough(scan(contents.root), folders, policy)
            raise _explain_failure(result, policy, machine)
        archive.unpack(repaired[0], unpacked)
        info = archive.find_dist_info(unpacked)
        platforms = sorted({tag.platform for tag in dist_info.read_tags(info)})
        (info / "WHEEL").unlink()
        shutil.copytree(unpacked, contents.root, copy_function=os.replace, dirs_exist_ok=True)
    contents = scan(contents.root, contents.roles)
    _warn_of_demands(contents, platforms[-1])
    return contents, platforms
