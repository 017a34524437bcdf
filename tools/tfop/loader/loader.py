"""Loads this package's op libraries, if they were built for the installed TensorFlow.

A variant is the package's libraries as built for one TensorFlow, and `_tfop_build.json` beside this
file lists the variants. A library that was built for another TensorFlow may crash the process, so
everything is checked before anything is loaded.

This is the loader's core. Its parts lie beside it, in files whose names start with this one's, and
a wheel has only the parts that its libraries need.
"""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import inspect
import json
import os
import platform
import re
import sys
import sysconfig
from typing import Any

OVERRIDE = "TFOP_SKIP_VERSION_CHECK"
CPU_OVERRIDE = "TFOP_SKIP_CPU_CHECK"
_VARIANT_FIELDS = {
    "tensorflow": str,
    "distribution": str,
    "requirement": str,
    "cxx11_abi": int,
    "folder": str,
}
_IS_WINDOWS = sys.platform == "win32"
# The first TensorFlow that loads a library on the stable ABI. The loader must know it without
# tfop, so the rest of tfop takes it from here.
STABLE_SINCE = (2, 9)
STABLE_SINCE_ON_WINDOWS = (2, 10)
_STABLE_SINCE_HERE = STABLE_SINCE_ON_WINDOWS if _IS_WINDOWS else STABLE_SINCE
JIT_SETTINGS = "tfop_jit_settings_1"  # By this export, a library asks for the loader's part `jit`.
_FILE = os.path.abspath(__file__)
_HERE = os.path.dirname(_FILE)
_STABLE_EXPORTS = ("tfop_stable_abi_1", "tfop_stable_abi_shapes_1", "tfop_stable_abi_threads_1")


def _make_module(name: str, path: str) -> Any:
    """Returns the module for a file, whose code has yet to run."""
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    return importlib.util.module_from_spec(spec)


@functools.lru_cache(maxsize=None)
def _import_part(part: str) -> Any:
    """Returns a part of the loader. It goes by the path, since the core may be in no package."""
    stem, suffix = os.path.splitext(_FILE)  # An install may have only the .pyc files.
    path = f"{stem}_{part}{suffix}"
    if not os.path.exists(path):
        raise ImportError(f"{path} is missing. Reinstall {__package__}.")
    module = _make_module(f"{__name__}_{part}", path)
    module.__spec__.loader.exec_module(module)
    return module


def _is_set(variable: str) -> bool:
    """Returns whether an environment variable is switched on."""
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no", "off")


def _parse_release(version: str) -> list[int]:
    """Returns the major and minor number of a version."""
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def _parse_nightly_date(version: str) -> str | None:
    """Returns the date in the version of a nightly build, or None for a release."""
    match = re.search(r"dev(\d+)", version)
    return match.group(1) if match else None


def _describe_cxx(abi: int, library: str | None) -> str:
    """Names the kind of C++ strings that a TensorFlow has. Only libstdc++ has two ABIs."""
    return "libc++" if library == "libc++" else f"libstdc++, C++11 string ABI {abi}"


def _describe_variants_cxx(variant: dict[str, Any]) -> str:
    return _describe_cxx(variant["cxx11_abi"], variant.get("cxx_library"))


def fits(variant: dict[str, Any], version: str, abi: int, library: str | None = None) -> bool:
    """Returns whether a variant works with this TensorFlow version, string ABI and C++ library."""
    if variant.get("stable_abi"):
        return _STABLE_SINCE_HERE <= tuple(_parse_release(version)) < (3,)
    return bool(
        _parse_release(variant["tensorflow"]) == _parse_release(version)
        and _parse_nightly_date(variant["tensorflow"]) == _parse_nightly_date(version)
        and (
            _describe_variants_cxx(variant) == _describe_cxx(abi, library)
            or sys.platform != "linux"
        )
    )


def _quote(word: str) -> str:
    """Quotes a word for this system's shell."""
    return f'"{word}"' if _IS_WINDOWS else f"'{word}'"


def _explain_mismatch(variants: list[dict[str, Any]], version: str, cxx: str) -> str:
    """Returns the message for a TensorFlow that none of the variants fits."""
    is_cxx_relevant = any(
        _parse_release(variant["tensorflow"]) == _parse_release(version)
        and _describe_variants_cxx(variant) != cxx
        for variant in variants
    )

    def describe(number: str, its_cxx: str) -> str:
        return f"{number} ({its_cxx})" if is_cxx_relevant else number

    built_for = ", ".join(
        describe(variant["tensorflow"], _describe_variants_cxx(variant)) for variant in variants
    )
    if variants[-1].get("stable_abi"):
        built_for = "2, from {}.{} on".format(*_STABLE_SINCE_HERE)
    return (
        f"{__package__} was built for TensorFlow {built_for}, "
        f"but TensorFlow {describe(version, cxx)} is installed.\n"
        f"Install a matching TensorFlow:  pip install {_quote(variants[-1]['requirement'])}\n"
        f"or rebuild the package for your TensorFlow. To load it anyway, set {OVERRIDE}=1."
    )


def choose(
    variants: list[dict[str, Any]], version: str, abi: int, library: str | None = None
) -> dict[str, Any]:
    """Returns the variant to load. `variants` runs from the oldest TensorFlow to the newest."""
    for variant in variants:
        if fits(variant, version, abi, library):
            return variant
    if not _is_set(OVERRIDE):
        raise ImportError(_explain_mismatch(variants, version, _describe_cxx(abi, library)))
    older = [
        variant
        for variant in variants
        if _parse_release(variant["tensorflow"]) <= _parse_release(version)
    ]
    return older[-1] if older else variants[0]


def _choose_for_installed(variants: list[dict[str, Any]]) -> dict[str, Any]:
    import tensorflow as tf

    library = "libc++" if "-stdlib=libc++" in tf.sysconfig.get_compile_flags() else None
    return choose(variants, tf.__version__, int(tf.sysconfig.CXX11_ABI_FLAG), library)


def _read_variants() -> list[dict[str, Any]]:
    """Returns the variants that `_tfop_build.json` lists."""
    path = os.path.join(_HERE, "_tfop_build.json")
    try:
        with open(path, encoding="utf-8") as file:
            record = json.load(file)
        variants: list[dict[str, Any]] = record["builds"]
        is_valid = all(
            type(variant[key]) is kind
            for variant in variants
            for key, kind in _VARIANT_FIELDS.items()
        )
        if record["format"] == 1 and variants and is_valid:
            return variants
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise ImportError(f"{path} is missing, damaged or of another format. Reinstall {__package__}.")


def _supports_jit(module: Any, *ops: str) -> bool:
    """Returns whether these ops, by default all, are bridged, and no GPU would run them."""
    import tensorflow as tf

    refusals = module._tfop_bridging.refusals if module._tfop_bridging else {}
    are_bridged = refusals and all(refusals.get(op) == "" for op in ops or refusals)
    return bool(are_bridged and not tf.config.get_visible_devices("GPU"))


def open_unchecked(path: str) -> Any:
    """Loads an op library as `tf.load_op_library` does, and returns its module of ops.

    A stable library also gets what the C API cannot give it, and one with `jit = True` its bridge.
    """
    import tensorflow as tf

    module = tf.load_op_library(path)
    if not hasattr(module, "_tfop_loaded"):  # TensorFlow gives a second load the same module.
        library = ctypes.CDLL(path)
        if any(hasattr(library, name) for name in _STABLE_EXPORTS):
            _import_part("stable").complete(module, library)
        wants_bridge = hasattr(library, JIT_SETTINGS)
        module._tfop_bridging = _import_part("jit").complete(path) if wants_bridge else None
        vars(module).setdefault("supports_jit", functools.partial(_supports_jit, module))
        module._tfop_loaded = os.path.abspath(path)
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if not name.startswith("_"):  # AutoGraph would warn that it finds no source.
                setattr(module, name, tf.autograph.experimental.do_not_convert(function))
    return module


def open_library(path: str) -> Any:
    """Does what `open_unchecked` does, and refuses a second copy of a library."""
    return _import_part("copies").open_only_copy(path, open_unchecked)


def become(variants: list[dict[str, Any]], file: str) -> None:
    """Replaces the running module with the variant of `file` that fits the installed TensorFlow."""
    variant = _choose_for_installed(variants)
    path = os.path.normpath(os.path.join(_HERE, variant["folder"], file))
    module = sys.modules[__name__] = _make_module(__name__, path)
    module.__spec__.loader.exec_module(module)


def _explain_failure(variant: dict[str, Any], version: str) -> str:
    """Returns the likely cause, and the fix, for a library of this variant that does not load."""
    # On Windows on ARM, platform.machine() says ARM64 even to an x64 Python.
    machine = "AMD64" if sysconfig.get_platform() == "win-amd64" else platform.machine()
    here = f"{sys.platform} {machine}"
    if variant.get("platform", here) not in ("", here):
        return (
            f"{__package__} was built for {variant['platform']}, and this Python is for {here}.\n"
            "Install the package with this Python's own pip, which takes the wheel that fits."
        )
    if variant.get("stable_abi"):
        return (
            f"{__package__} fits this TensorFlow, so another library that it needs is missing or "
            "damaged.\nReinstall the package. `tfop doctor` on its wheel names that library."
        )
    return (
        f"{__package__} was built for {variant['distribution']} {variant['tensorflow']}, and "
        f"TensorFlow {version} is installed. Builds of one version from different sources, such as "
        "conda and PyPI, do not match.\nInstall the matching one:  pip install --force-reinstall "
        f"{_quote(variant['requirement'])}\n"
        "or rebuild the package for yours. `tfop doctor` on the library names the cause."
    )


def _require_needs_met(variant: dict[str, Any], path: str) -> None:
    """Raises ImportError if this process lacks what the record lists for the library at `path`."""

    def locate(name: str) -> str:
        return os.path.normpath(os.path.join(_HERE, variant["folder"], name))

    for library in variant.get("libraries", []):
        if locate(library["path"]) != path:
            continue
        if library["cpu_features"] and not _is_set(CPU_OVERRIDE):
            _import_part("cpu").require_features(library["cpu_features"], path, CPU_OVERRIDE)
        if library["exclusive"] and not _is_set(OVERRIDE):
            paths = list(map(locate, library["exclusive"]))
            _import_part("copies").require_no_other_build(paths, __package__)


def load(name: str) -> Any:
    """Returns the module of ops in the library `name`, a path relative to this package."""
    variants = _read_variants()

    import tensorflow as tf

    if os.path.normpath(name) in map(os.path.normpath, variants[0].get("stable_libraries", [])):
        # The wheel holds only the first variant's copy, and not in that variant's folder.
        variants = [dict(variants[0], stable_abi=True, folder=".", cuda=None)]
    variant = _choose_for_installed(variants)
    path = os.path.normpath(os.path.join(_HERE, variant["folder"], name))
    if not os.path.exists(path):
        raise ImportError(f"{path} is missing. List it in the `ops` of this package's BUILD file.")
    _require_needs_met(variant, path)
    if variant.get("cuda"):
        _import_part("gpus").warn_about_gpus(variant["cuda"], path)
    try:
        return open_library(path)
    except tf.errors.NotFoundError as error:
        raise ImportError(f"{error}\n{_explain_failure(variant, tf.__version__)}") from None


def load_all() -> dict[str, Any]:
    """Loads every op library of the wheel, each after those that it needs.

    It returns their modules of ops, by the names that `load` takes. The stable libraries come
    first, so they are loaded even if the others raise an ImportError on this TensorFlow.
    """
    variants = _read_variants()
    if variants[0].get("op_libraries") is None:  # Only the packager lists them.
        return {name: load(name) for name in _import_part("runfiles").list_op_libraries(_HERE)}
    modules = {name: load(name) for name in variants[0]["stable_libraries"]}
    for name in _choose_for_installed(variants)["op_libraries"]:
        if name not in modules:
            modules[name] = load(name)
    return modules
