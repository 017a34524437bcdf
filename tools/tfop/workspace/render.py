"""Turns a plan into files. Pure: it returns a map of path to text or link."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from tfop import releases
from tfop.cc_wrapper import agreement
from tfop.in_target.runner import discovery
from tfop.plan import compile_flags, hermetic_flags, mappings, runtime_options
from tfop.plan.configuration import Plan
from tfop.plan.workspace_files import GENERATED_MODULES, MODULES, Bazel
from tfop.probe import compiler
from tfop.settings import Choices
from tfop.util import marks, resources, stored_json
from tfop.util.templates import render_file, render_folder
from tfop.workspace import state, stubs
from tfop.workspace.state import Link, Tree

IMPORT_LINE = f"try-import %workspace%/{marks.FOLDER}/bazelrc\n"
_STAMP = "local_config_tf/site/recheck"  # in_target/installed_packages.py explains it.
_NO_TRAVERSAL = "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN"


def _add_header(path: str, text: str) -> str:
    if path.endswith((".c", ".cc", ".h", ".hpp", ".lds")):
        return f"/* {marks.GENERATED} */\n{text}"
    shebang, _, rest = text.partition("\n") if text.startswith("#!") else ("", "", text)
    parts = [shebang, f"# {marks.GENERATED}", "\n" + rest if rest else ""]
    return "\n".join(parts).lstrip("\n")


def _needs_host_toolchain(plan: Plan) -> bool:
    """Returns whether no toolchain would compile the tools that the build itself runs.

    With --target, tfop's is for another machine. From Bazel 8 on, it takes the real rules_cc to
    find this machine's compiler.
    """
    return bool(plan.tensorflow.platform and plan.bazel.stubs) and plan.bazel.major >= 8


def _must_copy_libraries(plan: Plan) -> bool:
    """Returns whether Bazel may be unable to read a prebuilt library where it lies.

    Bazel makes a link to each such library, and opens it by its real path. Bazel 6 and 7 can do so
    only if the locale of their server has that path's letters, and most containers set no locale.
    """
    return plan.bazel.major < 8 and not all(path.isascii() for path in plan.links.values())


def _render_repositories(plan: Plan) -> dict[str, str]:
    files: dict[str, str] = {}
    for name in ("local_config_cuda", "local_config_tf"):
        tree = render_folder(
            resources.BAZEL_FILES / name,
            plan=plan,
            threads_define=agreement.THREADS,
            flags=compile_flags,
            system=plan.tensorflow.operating_system,
            releases=releases,
            runtime_options=runtime_options,
            needs_host_toolchain=_needs_host_toolchain(plan),
            question=compiler.QUESTION,
            watched={
                str(index): [file.owner, file.digest] for index, file in enumerate(plan.watched)
            },
            cpu_features=compile_flags.list_cpu_macros(plan.tensorflow),
        )
        files |= {f"{name}/{path}": text for path, text in tree.items()}
    headers = plan.headers.files | plan.stable_headers.files
    files |= {f"local_config_tf/{path}": text for path, text in headers.items()}
    for folder in ("jit", "runtime"):
        sources = render_folder(resources.BAZEL_FILES / folder)
        files |= {f"local_config_tf/{folder}/{path}": text for path, text in sources.items()}
    lister = resources.PACKAGE / "in_target/installed_packages.py"
    files[f"local_config_tf/{lister.name}"] = render_file(lister)
    wrapper = render_folder(resources.PACKAGE / "cc_wrapper")
    files |= {
        f"local_config_tf/toolchain/cc_wrapper/{path}": text for path, text in wrapper.items()
    }
    for name, program in plan.compiler.tools.items() if plan.compiler.sysroot else ():
        files[f"local_config_tf/toolchain/bin/{name}"] = render_file(
            resources.BAZEL_FILES / "hermetic_tool.tmpl",
            plan=plan,
            program=posixpath.basename(program),
        )
    for name in plan.toolchain.tools.keys() | {"gcc"} if _needs_host_toolchain(plan) else ():
        source = resources.BAZEL_FILES / "host_tool.tmpl"
        files[f"local_config_tf/toolchain/host/{name}"] = render_file(source, program=name)
    host = plan.toolchain.host_os, plan.toolchain.host_cpu
    for name in plan.bazel.stubs:
        tree = stubs.render_stub(name, plan.bazel.major, *host)
        files |= {f"offline/{name}/{path}": text for path, text in tree.items()}
    return files


def _list_entries(paths: list[str], repository: str) -> list[str]:
    inside = [path[len(repository) + 1 :] for path in paths if path.startswith(repository + "/")]
    return sorted({path.split("/")[0] for path in inside} - {"MODULE.bazel", "WORKSPACE"})


def render_test_runner() -> dict[str, str]:
    """Returns run_tests.py, its package, and the copy of tfop.testing that it offers to tests."""
    packages = {"_tfop_runner": "in_target/runner", "tfop/testing": "testing"}
    files = {
        f"for_tests/{package}/{name}": text
        for package, source in packages.items()
        for name, text in render_folder(resources.PACKAGE / source).items()
    }
    return files | {"run_tests.py": render_file(resources.PACKAGE / "in_target/run_tests.py")}


def render_generated_folder(plan: Plan, choices: Choices) -> Tree:
    """Returns the content of .tfop/current, which is the repository @tfop."""
    files = _render_repositories(plan)
    paths = [*files, *plan.links, state.BUILD, _STAMP]
    repositories = ["local_config_cuda", "local_config_tf"]
    repositories += [f"offline/{name}" for name in plan.bazel.workspace_stubs]
    files |= render_folder(
        resources.BAZEL_FILES / "rules",
        plan=plan,
        mappings=mappings,
        discovery=discovery,
        copies_libraries=_must_copy_libraries(plan),
        modules=GENERATED_MODULES if plan.bazel.major >= 8 else MODULES,
        needs_host_toolchain=_needs_host_toolchain(plan),
        openmp_options=hermetic_flags.OPENMP_OPTIONS,
        entries={name: _list_entries(paths, name) for name in repositories},
        bazel_range={
            "oldest": releases.OLDEST_BAZEL,
            "newest": releases.NEWEST_BAZEL,
            "text": releases.BAZEL_RANGE,
        },
    )
    packages = [posixpath.dirname(path) for path in files if posixpath.basename(path) == "BUILD"]
    hidden = [
        f"{marks.FOLDER}/{slot}/{package}".rstrip("/")
        for slot in (*state.SLOTS, "current")
        for package in sorted(packages)
    ]
    files["bazelrc"] = render_file(
        resources.BAZEL_FILES / "bazelrc.tmpl",
        plan=plan,
        oldest_macos=releases.OLDEST_MACOS,
        hidden_packages=hidden + plan.hidden_packages,
    )
    if plan.fetched_bazel:
        source = resources.BAZEL_FILES / "fetched_bazel.tmpl"
        files["bazel"] = render_file(source, launcher=plan.fetched_bazel)
    # Otherwise //... would walk into TensorFlow's tree.
    files |= {
        posixpath.join(posixpath.dirname(link), _NO_TRAVERSAL): ""
        for link in plan.links
        if "/watched/" not in link
    }
    configuration = state.Configuration(
        version=plan.tool.version,
        build_id=plan.build_id,
        tensorflow=plan.tensorflow,
        watched={file.path: file.digest for file in plan.watched},
        compiler_flags=compile_flags.list_compiler_flags(plan.tensorflow, plan.compiler)[0],
        protoc=plan.protoc,
        gcov=compile_flags.choose_gcov(plan.compiler),
        for_tf_serving=plan.for_tf_serving,
    )
    target_python = render_test_runner()
    for path in (resources.PACKAGE / "loader").glob("loader*.py"):
        target_python[path.name] = render_file(path)
    return {
        **{path: _add_header(path, text) for path, text in files.items()},
        **{path: Link(real) for path, real in plan.links.items()},
        **{name: f"# {marks.GENERATED}\n{text}" for name, text in target_python.items()},
        _STAMP: Link("../../../recheck"),
        state.BUILD: stored_json.serialize(plan.variants, generated=marks.GENERATED),
        state.CHOICES: stored_json.serialize(choices, generated=marks.GENERATED),
        state.FILE: stored_json.serialize(configuration, generated=marks.GENERATED),
    }


def _render_setup(name: str, modules: dict[str, str]) -> str:
    source = "MODULE.bazel.tmpl" if name == "MODULE.bazel" else "WORKSPACE.tmpl"
    return render_file(resources.ROOT / source, modules=modules)


def render_missing_lines(bazel: Bazel) -> dict[str, str]:
    """Returns the lines that each of the user's files lacks."""
    rc_lines = IMPORT_LINE
    if bazel.hidden_import:
        rc_lines = "# Bazel skips the line that has the byte order mark.\n"
    lines = {".bazelrc": rc_lines, ".bazelversion": f"{bazel.version}\n"}
    return {
        name: lines.get(name) or _render_setup(name, bazel.missing_modules)
        for name in bazel.unjoined
    }


def render_root_files(names: Iterable[str] = ("MODULE.bazel", "WORKSPACE")) -> dict[str, str]:
    """Returns set-up files that are tfop's. They are the same on every machine."""
    return {name: marks.sign(_render_setup(name, GENERATED_MODULES)) for name in names}
