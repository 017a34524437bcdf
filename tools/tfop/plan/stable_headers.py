"""Lays out the stable ABI's include path: tfop's own headers, then some of TensorFlow's."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Iterable

from tfop import releases
from tfop.cc_wrapper import stub_headers
from tfop.facts import StableSources, TensorFlow
from tfop.plan import compile_flags, idioms, include_tree
from tfop.plan.include_tree import Headers

ROOT = "stable"
EXPORTS = f"{ROOT}/exports.lds"  # The linker's version script.
_SHIPPED = f"{ROOT}/shipped"
_CORE = releases.HEADER_HOMES[0]

# Each of tfop's headers below tensorflow/core/, and the other headers whose names it also declares.
_REPLACES = {
    "framework/node_def_util": "framework/node_def.pb",
    "framework/op": "framework/op_def_builder",
    "framework/op_kernel": "framework/allocator framework/device_base framework/kernel_def_builder",
    "framework/tensor_shape": "framework/partial_tensor_shape",
    "framework/types": "framework/resource_handle framework/types.pb framework/variant",
}
# The same for headers that TensorFlow has in each of `releases.HEADER_HOMES`.
_REPLACES_MOVED = {
    "platform/errors": "lib/core/errors lib/core/status platform/status platform/statusor",
    "platform/logging": "platform/default/logging",
    "platform/mutex": "",
    "platform/random": "",
    "platform/str_util": "lib/strings/str_util",
    "platform/strcat": "lib/strings/strcat lib/strings/stringprintf platform/stringprintf "
    "lib/strings/numbers platform/numbers",
    "platform/threadpool": "lib/core/threadpool",
    "platform/tstring": "",
    "platform/types": "lib/core/stringpiece platform/default/integral_types platform/stringpiece",
}
# The same, with whole paths. Abseil's other headers are used as they are.
_REPLACES_OTHER = {
    "absl/base/throw_delegate": "absl/base/internal/throw_delegate",
    "absl/container/flat_hash_map": "absl/container/flat_hash_set absl/container/node_hash_map "
    "absl/container/node_hash_set",
    f"{_CORE}/platform/logging": "absl/log/check absl/log/log",
}
# These shipped headers declare functions of TensorFlow's library, which a stable op cannot link.
# The file of the same name in tfop/compiled defines them.
_COMPLETED = """lib/random/simple_philox.h platform/cpu_info.h platform/hash.h util/bcast.h
util/guarded_philox_random.h util/sparse/group_iterator.h util/sparse/sparse_tensor.h
util/tensor_format.h"""
_COMPLETED_ABSEIL = ["absl/strings/match.h", "absl/strings/str_split.h"]


def find_objection(tensorflow: TensorFlow) -> str:
    """Returns why this TensorFlow cannot build a stable library, or nothing if it can."""
    since = tensorflow.operating_system.stable_since
    if releases.parse_release(tensorflow.version) >= since:
        return ""
    oldest = releases.format_release(since)
    return f"The stable ABI needs TensorFlow {oldest} or newer, and this is {tensorflow.version}."


def _render_version_header(tensorflow: TensorFlow) -> str:
    """Returns a version.h, so that a source takes the same `#if` branches as with TensorFlow's."""
    numbers = zip(["MAJOR", "MINOR", "PATCH"], compile_flags.split_version(tensorflow))
    return "".join(
        f"#ifndef TF_{name}_VERSION\n#define TF_{name}_VERSION {number}\n#endif\n"
        for name, number in numbers
    )


def _list_forwarders() -> dict[str, str]:
    """Maps each replaced header to the one of tfop's that replaces it, both without `.h`."""
    targets = {name: own for own, names in _REPLACES_OTHER.items() for name in names.split()}
    for table, homes in ((_REPLACES, [_CORE]), (_REPLACES_MOVED, releases.HEADER_HOMES)):
        for own, names in table.items():
            paths = (f"{home}/{name}" for home in homes for name in [own, *names.split()])
            targets |= dict.fromkeys(paths, f"{_CORE}/{own}")
    return {name: own for name, own in targets.items() if name != own}


def _render_completed(path: str, namespace: str) -> str:
    """Returns a header that includes the shipped one of its name, and then its compiled part."""
    return (
        f"#include_next <{path}>\n#define TFOP_NAMESPACE {namespace}\n"
        f'#include "tfop/compiled/{posixpath.basename(path)}"\n#undef TFOP_NAMESPACE\n'
    )


def _list_completed(shipped: list[str]) -> dict[str, str]:
    """Returns the headers that add definitions to shipped ones, by include name."""
    files = {path: _render_completed(path, "absl") for path in _COMPLETED_ABSEIL}
    for name in _COMPLETED.split():
        paths = [f"{home}/{name}" for home in releases.HEADER_HOMES]
        paths = [path for path in paths if {path, posixpath.dirname(path)} & set(shipped)]
        has_moved = any(not path.startswith(_CORE) for path in paths)
        files |= {
            path: _render_completed(path, "tsl" if has_moved else "tensorflow") for path in paths
        }
    return files


def _list_links(tensorflow: TensorFlow, shipped: list[str]) -> dict[str, str]:
    """Returns the links to what the stable ABI uses unchanged from TensorFlow's headers."""
    include = tensorflow.include_dir
    links = {path: f"{include}/{path}" for path in shipped}
    links["absl"] = tensorflow.separate_headers.get("absl", f"{include}/absl")
    for name in ("Eigen", "unsupported"):
        old = f"third_party/eigen3/{name}"
        links[name] = f"{include}/{name}"
        links[old] = f"{include}/{old if old in tensorflow.header_homes else name}"
    return links


def _list_moves(tensorflow: TensorFlow) -> list[tuple[str, str]]:
    """Pairs the old paths that an ordinary build takes with their new ones, folders first."""
    renamed = (itertools.permutations(row, 2) for row in releases.RENAMED_HEADERS)
    return [*include_tree.list_moved_folders(tensorflow), *itertools.chain(*renamed)]


def _find_old_paths(paths: Iterable[str], moves: list[tuple[str, str]]) -> dict[str, str]:
    """Maps each old path of these headers and folders to the one among them that it means."""
    meant = {path: path for path in paths}
    for old, new in reversed(moves):  # A renamed header may also be named by its old folder.
        for path in [path for path in meant if f"{path}/".startswith(f"{new}/")]:
            meant.setdefault(old + path[len(new) :], meant[path])
    return {old: path for old, path in meant.items() if old != path}


def lay_out(tensorflow: TensorFlow, sources: StableSources) -> Headers:
    """Lays out the stable ABI's headers, and the linker script that hides all other exports."""
    files = sources.own | _list_completed(sources.shipped)
    files |= {f"{name}.h": f'#include "{own}.h"\n' for name, own in _list_forwarders().items()}
    for name in ("version", "release_version"):
        files[f"{_CORE}/public/{name}.h"] = _render_version_header(tensorflow)
    files[releases.PTR_UTIL_HEADER] = idioms.PTR_UTIL
    links, moves = _list_links(tensorflow, sources.shipped), _list_moves(tensorflow)
    for old, path in _find_old_paths([*files, *links], moves).items():
        if path.endswith(".h"):
            files[old] = f'#include "{path}"\n'
        else:
            links[old] = links[path]
    files[stub_headers.MOVES] = "".join(f"{old} -> {new}\n" for old, new in moves)
    if tensorflow.operating_system.links == "nothing":
        calls = "".join(f"TFOP_FUNCTION({name})\n" for name in sources.functions)
        oldest = releases.format_release(tensorflow.operating_system.stable_since)
        files["tfop/stable_functions.h"] = f'#define TFOP_STABLE_SINCE "{oldest}"\n{calls}'
    # Each name needs its star, since lld refuses an exact name that a library does not define.
    exports = " ".join(f"{start}*;" for start in releases.STABLE_EXPORTS)
    script = f"{{\n  global: {exports}\n  local: *;\n}};\n"
    return Headers(
        roots=[ROOT, _SHIPPED],
        links={f"{_SHIPPED}/{name}": target for name, target in links.items()}
        | {f"{ROOT}/{stub_headers.TENSORFLOW}": tensorflow.include_dir},
        files={f"{ROOT}/{name}": text for name, text in files.items()} | {EXPORTS: script},
    )
