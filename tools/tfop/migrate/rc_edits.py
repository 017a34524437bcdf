"""Edits .bazelrc and the files that it imports."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection

from tfop.migrate import survey
from tfop.migrate.survey import Files
from tfop.util import bazelrc

_IS = rf"{bazelrc.EQUALS}[\"']?"
_VARIABLES = (
    r"TF_(?:HEADER_DIR|SHARED_LIBRARY_(?:DIR|NAME)|CXX11_ABI_FLAG|CPLUSPLUS_VER|CXX_STANDARD"
    r"|NEED_CUDA|CUDA_(?:CLANG|COMPUTE_CAPABILITIES|PATHS|VERSION)|CUDNN_VERSION|VERSION_INTEGER)"
    r"|CUDA_TOOLKIT_PATH|CUDNN_INSTALL_PATH|FOR_TF_SERVING"
)
# What an old configure wrote, and tfop's now decides.
_STALE = [
    rf"--(?:action|repo)_env{_IS}(?:{_VARIABLES})\b",
    rf"--define{_IS}using_cuda",
    r"--(?:no)?distinct_host_configuration",  # Bazel 7 refuses it.
]
# These are stale only where every build gets them. In a named config, they are the user's choice.
_STALE_EVERYWHERE = [
    rf"--(?:cxx|c)opt{_IS}(?:-std=(?:c|gnu)\+\+(?:11|14|17)|-D_GLIBCXX_USE_CXX11_ABI)"
]
# The toolchains for TensorFlow's Docker images, which its source tree declares.
_DOCKER_REPOSITORY = r"[\w.-]*(?:sigbuild|manylinux)[\w.-]*_config_\w+"
# Bazel 7 hands such a word to the linker whole, where earlier ones let it fall apart.
_LINK_WORDS = re.compile(
    rf"""(#.*)|(?<=\s)(--(?:host_)?linkopt){bazelrc.EQUALS}(["'])"""
    r"(-[\w=,./+-]+(?: +-[\w=,./+-]+)+)\3(?!\S)"
)


def _split_link_words(match: re.Match[str]) -> str:
    comment, option, _, words = match.groups()
    return comment or " ".join(f"{option}={word}" for word in words.split())


def edit(data: bytes, toolchains: Collection[str] = (), gone: Collection[str] = ()) -> bytes:
    """Drops the old configure's options, and those that name old toolchains or repositories."""
    packages = [rf"@?//{re.escape(package)}[:\"'\s]" for package in toolchains]
    old_toolchain = "|".join(["@local_config_cuda//crosstool", r"\S*manylinux", *packages])
    stale = [*_STALE, rf"--(?:host_)?crosstool_top{_IS}(?:{old_toolchain})"]
    if gone:
        names = "|".join([_DOCKER_REPOSITORY, *map(re.escape, gone)])
        stale.append(rf"--(?:no|\w+{_IS})?@(?:{names})//")

    def edit_line(line: str) -> str:
        dropped = stale if bazelrc.list_configs(line) else stale + _STALE_EVERYWHERE
        return _LINK_WORDS.sub(_split_link_words, bazelrc.drop_options(line, dropped))

    return bazelrc.edit_lines(data, edit_line)


def list_variables(text: str) -> list[str]:
    """Returns the old configure's variables that a text names."""
    return sorted(set(re.findall(rf"\b(?:{_VARIABLES}|using_cuda)\b", text)))


def list_configs(files: Files) -> set[str]:
    texts = (os.fsdecode(data) for name, data in files.items() if survey.is_rc(name))
    return {config for text in texts for config in bazelrc.list_configs(text)}


def edit_all(files: Files, gone: Collection[str]) -> dict[str, bytes]:
    """Returns the files, with every rc file edited."""
    toolchains = survey.list_docker_toolchains(files)
    names = list(filter(survey.is_rc, files))
    lost = {name for name in gone if not name.startswith("local_config_")}
    new = {**files, **{name: edit(files[name], toolchains, lost) for name in names}}
    # Bazel refuses a --config that has no lines left.
    while emptied := list_configs(files) - list_configs(new):
        uses = [rf"--config{_IS}{config}(?![\w-])" for config in emptied]
        drop_uses = functools.partial(bazelrc.drop_options, starts=uses)
        files = dict(new)
        for name in names:
            new[name] = bazelrc.edit_lines(new[name], drop_uses)
    return new
