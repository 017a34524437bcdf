"""Edits .bazelrc and the files that it imports."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection

from tfop.migrate import survey
from tfop.migrate.survey import Files

_WORD = rb"""(?:"(?:\\.|[^"\\\r\n])*"|'[^'\r\n]*'|[^\s"'#\\]|\\[^\r\n])"""
_GAP = rb"(?:[ \t]|\\\r?\n)+"
_IS = rb"(?:=|[ \t]+)[\"']?"
_VARIABLES = (
    rb"TF_(?:HEADER_DIR|SHARED_LIBRARY_(?:DIR|NAME)|CXX11_ABI_FLAG|CPLUSPLUS_VER|CXX_STANDARD"
    rb"|NEED_CUDA|CUDA_(?:CLANG|COMPUTE_CAPABILITIES|PATHS|VERSION)|CUDNN_VERSION|VERSION_INTEGER)"
    rb"|CUDA_TOOLKIT_PATH|CUDNN_INSTALL_PATH|FOR_TF_SERVING"
)
# What an old configure wrote, and tfop's now decides.
_STALE = [
    rb"--(?:action|repo)_env" + _IS + rb"(?:" + _VARIABLES + rb")\b",
    rb"--define" + _IS + rb"using_cuda",
    rb"--(?:no)?distinct_host_configuration",  # Bazel 7 refuses it.
]
# These are stale only where every build gets them. In a named config, they are the user's choice.
_STALE_EVERYWHERE = [
    rb"--(?:cxx|c)opt" + _IS + rb"(?:-std=(?:c|gnu)\+\+(?:11|14|17)|-D_GLIBCXX_USE_CXX11_ABI)"
]
# The toolchains for TensorFlow's Docker images, which its source tree declares.
_DOCKER_REPOSITORY = rb"[\w.-]*(?:sigbuild|manylinux)[\w.-]*_config_\w+"
_LINE = re.compile(rb"(?:\\\r?\n|[^\n])*\n?")
_CONFIG = re.compile(rb"(?m)^\s*\w+:([\w-]+)\s")
_IDLE = re.compile(rb"\s*[\w:-]+(?:\s|\\\r?\n)*(#[^\n]*\n?)?")
# Bazel 7 hands such a word to the linker whole, where earlier ones let it fall apart.
_LINK_WORDS = re.compile(
    rb"""(#.*)|(?<=\s)(--(?:host_)?linkopt)(?:=|[ \t]+)(["'])"""
    rb"(-[\w=,./+-]+(?: +-[\w=,./+-]+)+)\3(?!\S)"
)


def _edit_lines(data: bytes, edit: Callable[[bytes], bytes]) -> bytes:
    return b"".join(map(edit, _LINE.findall(data)))


def _drop_options(line: bytes, options: list[bytes]) -> bytes:
    # A comment, an option to drop, or any other word, which may hold either in quotes.
    option = rb"--%s+?(?:=%s+|[ \t]+(?!--)%s+|(?!\S))" % (_WORD, _WORD, _WORD)
    pattern = re.compile(rb"%s(?=%s)%s|(#.*|%s+)" % (_GAP, b"|".join(options), option, _WORD))
    new = pattern.sub(lambda match: match[1] or b"", line)
    idle = _IDLE.fullmatch(new) if new != line else None
    return idle[1] or b"" if idle else new


def _split_link_words(match: re.Match[bytes]) -> bytes:
    return match[1] or b" ".join(match[2] + b"=" + word for word in match[4].split())


def edit(data: bytes, toolchains: Collection[str] = (), gone: Collection[str] = ()) -> bytes:
    """Drops the old configure's options, and those that name old toolchains or repositories."""
    packages = [b"@?//%s[:\"'\\s]" % re.escape(package.encode()) for package in toolchains]
    old_toolchain = b"|".join([b"@local_config_cuda//crosstool", rb"\S*manylinux", *packages])
    stale = [*_STALE, rb"--(?:host_)?crosstool_top%s(?:%s)" % (_IS, old_toolchain)]
    if gone:
        names = b"|".join([_DOCKER_REPOSITORY, *(re.escape(name.encode()) for name in gone)])
        stale.append(rb"--(?:no|\w+%s)?@(?:%s)//" % (_IS, names))

    def edit_line(line: bytes) -> bytes:
        new = _drop_options(line, stale if _CONFIG.match(line) else stale + _STALE_EVERYWHERE)
        return _LINK_WORDS.sub(_split_link_words, new)

    return _edit_lines(data, edit_line)


def list_variables(text: str) -> list[str]:
    """Returns the old configure's variables that a text names."""
    return sorted(set(re.findall(rf"\b(?:{_VARIABLES.decode()}|using_cuda)\b", text)))


def list_configs(files: Files) -> set[bytes]:
    texts = (data for name, data in files.items() if survey.is_rc(name))
    return {config for data in texts for config in _CONFIG.findall(data)}


def edit_all(files: Files, gone: Collection[str]) -> dict[str, bytes]:
    """Returns the files, with every rc file edited."""
    toolchains = survey.list_docker_toolchains(files)
    names = list(filter(survey.is_rc, files))
    lost = {name for name in gone if not name.startswith("local_config_")}
    new = {**files, **{name: edit(files[name], toolchains, lost) for name in names}}
    # Bazel refuses a --config that has no lines left.
    while emptied := list_configs(files) - list_configs(new):
        options = [rb"--config" + _IS + config + rb"(?![\w-])" for config in emptied]
        files = dict(new)
        for name in names:
            new[name] = _edit_lines(new[name], functools.partial(_drop_options, options=options))
    return new
