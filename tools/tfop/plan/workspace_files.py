"""Plans how tfop joins a workspace: which Bazel, which set-up file, and which stub repositories.

A set-up file (WORKSPACE or MODULE.bazel) is tfop's if it has tfop's header, and else the user's.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from tfop import releases
from tfop.errors import InputError
from tfop.facts import Workspace
from tfop.plan import removed_rules
from tfop.settings import Settings
from tfop.util import bazelrc, marks

# The Bazel dependencies of tfop and of a project, at the oldest versions that export what it loads.
MODULES = {"platforms": "0.0.10", "rules_cc": "0.1.1"}
# Any WORKSPACE has @rules_python, so a generated MODULE.bazel offers it too. From Bazel 8 on, tfop
# takes PyInfo from it. Bazel 7 itself depends on this version.
GENERATED_MODULES = MODULES | {"rules_python": "0.22.1"}

# What Bazel downloads for any C++ build, and does not use.
_WORKSPACE_STUBS = ["local_jdk", "remote_coverage_tools", "rules_cc", "rules_java", "rules_python"]
_MODULE_STUBS = ["apple_support", "buildozer", "platforms", "protobuf", "rules_cc"]
_MODULE_STUBS += ["rules_java", "rules_license", "rules_proto", "rules_python", "zlib"]
_STUBS_SINCE_8 = ["bazel_features", "rules_shell"]

# What a set-up file can load with no download: tfop's rules, and Bazel's own for local folders.
_OFFLINE = r"@tfop//|@bazel_tools//tools/build_defs/repo:local\.bzl"

_CLASHES = {
    r"\btf_configure\s*\(": "calls tf_configure, which also defines @local_config_tf",
    r"\bcuda_configure\s*\(\s*name\s*=\s*.local_config_cuda\b": "calls cuda_configure, which also "
    "defines @local_config_cuda",
    r"\btf_workspace\d?\s*\(": "calls tf_workspace, which also defines @local_config_cuda",
    r"(?m)^\s*\w+(:cuda)?\s.*--crosstool_top\b": "sets --crosstool_top, which replaces the "
    "toolchain that knows CUDA",
}


@dataclass(frozen=True)
class Bazel:
    version: str
    major: int
    bzlmod: bool
    owned: bool  # Whether no set-up file is the user's.
    mode_flag: str | None
    offline_flags: list[str]
    stubs: list[str]  # The stub repositories to generate.
    workspace_stubs: list[str]  # Those of them that WORKSPACE declares, unless the user has.
    missing_modules: dict[str, str]  # What the user's MODULE.bazel lacks of MODULES.
    only_tfops_modules: bool  # Whether tfop wrote each `bazel_dep` that Bazel reads.
    unjoined: list[str]  # The user's files that lack tfop's lines.
    clashes: list[str]  # Warnings about the user's files.
    generated: list[str]  # The set-up files that tfop writes.
    hidden_import: bool  # Whether a byte order mark hides tfop's line in .bazelrc from Bazel.


def require_supported(version: str) -> str:
    """Returns the plain form of a Bazel version that tfop works with."""
    version = version.rpartition("/")[2].lower().lstrip("v")  # bazelisk allows FORK/VERSION.
    match = re.match(r"(\d{1,3})(?:\.(\d{1,3}))?", version)
    if not match:
        raise InputError(
            f"Cannot tell which Bazel {version!r} is.",
            f"Name a version from {releases.BAZEL_RANGE} with --bazel-version.",
        )
    major, minor = int(match[1]), int(match[2] or 99)
    if (major, minor) < releases.OLDEST_BAZEL or major > releases.NEWEST_BAZEL:
        raise InputError(
            f"Bazel {version} is not supported: tfop works with {releases.BAZEL_RANGE}.",
            "Name one of those in .bazelversion or with --bazel-version.",
        )
    return version


def _read_own_code(text: str) -> str:
    """Returns a set-up file without its comments, and without the modules that tfop generated."""
    code = marks.strip_comments(text)
    for name, version in GENERATED_MODULES.items() if marks.was_generated(text) else ():
        code = code.replace(f'bazel_dep(name = "{name}", version = "{version}")', "")
    return code


def has_dependencies(text: str) -> bool:
    """Returns whether a set-up file depends on anything besides tfop."""
    code = _read_own_code(text)
    named = re.findall(r"""bazel_dep\(\s*name\s*=\s*["']([^"']*)""", code)
    loads = re.search(rf"""\b(load|use_extension|use_repo_rule)\(\s*["'](?!{_OFFLINE})""", code)
    return bool(loads or set(named) - {*MODULES, "tfop"})


def _list_names(code: str) -> set[str]:
    return set(re.findall(r"""name\s*=\s*["']([^"']*)""", code))


def _is_users(text: str) -> bool:
    """Returns whether the user wrote a set-up file, or declared something in a generated one."""
    added = _list_names(_read_own_code(text)) - {*MODULES, "tfop"}
    return bool(added) or has_dependencies(text) or not marks.was_generated(text)


def _has_own_module(files: Mapping[str, str]) -> bool:
    module = files.get("MODULE.bazel", "")
    return bool(marks.strip_comments(module).strip()) and _is_users(module)


def _needs_workspace(files: Mapping[str, str]) -> bool:
    """Returns whether the project has a WORKSPACE of its own, which Bazel 8 would not read."""
    text = files.get(name_setup_file(files, bzlmod=False))
    if text is None or not _is_users(text):
        return False
    # Beside a MODULE.bazel, an empty one only marks the root for older tools.
    return bool(marks.strip_comments(text).strip()) or not _has_own_module(files)


def choose_unpinned_bazel(settings: Settings, files: Mapping[str, str]) -> str:
    """Returns the version for a project that names none, given its set-up files."""
    is_older = settings.bzlmod is False or _needs_workspace(files)
    return releases.WORKSPACE_BAZEL if is_older else releases.PINNED_BAZEL


def choose_fetched_bazel(settings: Settings, workspace: Workspace) -> str:
    """Returns which of its two versions --hermetic fetches, where the machine has no Bazel."""
    # A name such as `latest` tells no version, and there is no bazelisk to ask.
    with contextlib.suppress(InputError):
        pinned = require_supported(settings.bazel_version or workspace.pinned_bazel or "")
        if releases.parse_release(pinned)[0] < 8:
            return releases.WORKSPACE_BAZEL
        if _has_own_module(workspace.files):
            return releases.PINNED_BAZEL  # The project already does without its WORKSPACE.
    return choose_unpinned_bazel(settings, workspace.files)


def _find_named_version(settings: Settings, workspace: Workspace) -> str | None:
    """Returns the version that the settings, the machine or the project ask for."""
    if workspace.fixed_bazel and not settings.bazel_version:
        # An unsupported Bazel on PATH, such as Debian 12's, is passed over for the pinned one.
        with contextlib.suppress(InputError):
            return require_supported(workspace.fixed_bazel)
    named = settings.bazel_version or workspace.pinned_bazel
    return require_supported(named) if named else None


def name_setup_file(files: Collection[str], bzlmod: bool) -> str:
    """Returns the file in which Bazel looks for repositories."""
    if bzlmod:
        return "MODULE.bazel"
    return "WORKSPACE.bazel" if "WORKSPACE.bazel" in files else "WORKSPACE"


def _choose_bzlmod(setting: bool | None, major: int, own_module: str, options: str) -> bool:
    """Returns whether to use MODULE.bazel. Bazel 7 does if the user wrote one."""
    if major == 7 and setting is None:
        disabled = re.search(r"--noenable_bzlmod|--enable_bzlmod=(0|false)", options)
        return bool(marks.strip_comments(own_module).strip()) and not disabled
    if major != 7 and setting not in (None, major > 7):
        raise InputError(
            f"On Bazel {major}, tfop works only {'with' if major > 7 else 'without'} Bzlmod.",
            "Remove the bzlmod setting, or use Bazel 7, which does both.",
        )
    return major > 7 or bool(setting)


def _choose_offline(setting: bool | None, major: int, texts: Iterable[str]) -> bool:
    """Returns whether to build offline: by default, while the set-up holds only tfop's lines."""
    if setting and major >= 9:
        raise InputError(
            f"Bazel {major} needs the real rules_cc, so it cannot use --offline.",
            "Use Bazel 8, or give it a registry or vendor folder and drop --offline.",
        )
    is_plain = all(
        (marks.was_generated(text) or marks.OFFLINE in text) and not has_dependencies(text)
        for text in texts
    )
    return is_plain and major < 9 if setting is None else setting


def _plan_stubs(
    major: int, bzlmod: bool, declared: set[str], folder: str
) -> tuple[list[str], list[str]]:
    """Returns the stub repositories in `folder`, and the flags that put them in place."""
    offered = _MODULE_STUBS + (_STUBS_SINCE_8 if major >= 8 else [])
    modules = [name for name in offered if bzlmod and name not in declared]
    flags = [f"--override_module={name}={folder}/{name}" for name in modules]
    flags += ["--lockfile_mode=off"] if bzlmod else []
    if major >= 8:
        autoloads = ",".join(removed_rules.AUTOLOADS)
        return modules, [*flags, f"--incompatible_autoload_externally={autoloads}"]
    # Bazel 7 declares this one itself before WORKSPACE, which it reads under Bzlmod too.
    flags.append(f"--override_repository=rules_java_builtin={folder}/rules_java_builtin")
    return [*(modules if bzlmod else _WORKSPACE_STUBS), "rules_java_builtin"], flags


def _list_warnings(workspace: Workspace, major: int, skipped_line: str) -> list[str]:
    warnings = [
        f"{name} {what}. `tfop migrate` removes that, or says why it must stay."
        for name, text in workspace.files.items()
        for pattern, what in _CLASHES.items()
        if re.search(pattern, marks.strip_comments(text))
    ]
    warnings += [
        f"You edited {name}, and git ignores it, so no clone will have the edit. Take it out of "
        ".gitignore and commit it."
        for name in workspace.ignored_edits
    ]
    if major >= 8 and _needs_workspace(workspace.files) and not _has_own_module(workspace.files):
        warnings.append(
            f"Bazel {major} does not read WORKSPACE. Declare its repositories in MODULE.bazel, or "
            f"pin Bazel {releases.WORKSPACE_BAZEL} in .bazelversion and use bazelisk."
        )
    if skipped_line:
        warnings.append(
            f".bazelrc starts with a byte order mark, so Bazel skips `{skipped_line}`. Save it as "
            "UTF-8 without the mark."
        )
    return warnings


def make(settings: Settings, workspace: Workspace, elsewhere: str | None = None) -> Bazel:
    """Makes the plan. `elsewhere` is the generated folder, if that is not the workspace's own."""
    named, files = _find_named_version(settings, workspace), workspace.files
    version = named or choose_unpinned_bazel(settings, files)
    major = releases.parse_release(version)[0]
    setups = {name: text for name, text in files.items() if name != ".bazelrc"}
    if not marks.strip_comments(setups.get("MODULE.bazel", "")).strip():
        setups.pop("MODULE.bazel", None)  # Bazel 7 leaves one of comments in any workspace.
    is_owned = all(map(marks.was_generated, setups.values()))
    module = setups.get("MODULE.bazel", "")
    own_module = "" if marks.was_generated(module) and not has_dependencies(module) else module
    own_code = _read_own_code(marks.strip_block(own_module))
    declared = _list_names(own_code)
    named_modules = _list_names(marks.strip_comments(marks.strip_block(own_module)))

    options = bazelrc.strip_comments(files.get(".bazelrc", ""))
    skipped_line = options.partition("\n")[0] if workspace.bazelrc_has_mark else ""
    bzlmod = _choose_bzlmod(settings.bzlmod, major, own_module, options)
    is_offline = _choose_offline(settings.offline, major, setups.values())
    folder = (elsewhere or f"%workspace%/{marks.FOLDER}") + "/current/offline"
    stubs, offline_flags = _plan_stubs(major, bzlmod, declared, folder) if is_offline else ([], [])

    generated = [
        name
        for name in ("MODULE.bazel", "WORKSPACE")
        if (marks.is_signed(files[name]) if name in files else is_owned)
    ]
    setup = name_setup_file(files, bzlmod)
    loads_tfop = "@tfop//" in marks.strip_comments(files.get(setup, ""))
    unjoined = [] if loads_tfop or setup in generated else [setup]
    # Where git ignores .bazelrc, a clone of a joined workspace has none, and configure writes one.
    must_ask = ".bazelrc" in files or (bool(unjoined) and not is_owned)
    if must_ask and not bazelrc.imports_tfop(options[len(skipped_line) :]):
        unjoined.append(".bazelrc")
    if unjoined and not (named or is_owned):
        unjoined.append(".bazelversion")  # Without it, bazelisk would run the latest Bazel.
    # Left to itself, Bazel 7 would turn to Bzlmod for a generated MODULE.bazel.
    has_generated = is_owned or any(map(marks.was_generated, setups.values()))
    mode_flag = None
    if major < 8 and (has_generated or is_offline or settings.bzlmod is not None):
        mode_flag = "--enable_bzlmod" if bzlmod else "--noenable_bzlmod"
    hides_import = ".bazelrc" in unjoined and bazelrc.imports_tfop(skipped_line)
    # tfop's block would move the skipped line down, where Bazel reads it.
    is_mended = ".bazelrc" in unjoined and not hides_import
    return Bazel(
        version=version,
        major=major,
        bzlmod=bzlmod,
        owned=is_owned,
        mode_flag=mode_flag,
        offline_flags=offline_flags,
        stubs=stubs,
        workspace_stubs=_WORKSPACE_STUBS if is_offline and not bzlmod else [],
        missing_modules={name: at for name, at in MODULES.items() if name not in named_modules},
        only_tfops_modules=bzlmod and not re.search(r'bazel_dep\((?!name = "tfop")', own_code),
        unjoined=unjoined,
        clashes=_list_warnings(workspace, major, "" if is_mended else skipped_line.strip()),
        generated=generated,
        hidden_import=hides_import,
    )
