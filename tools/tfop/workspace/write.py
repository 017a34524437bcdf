"""The only code that changes a workspace: atomically, only what changed, only what is tfop's."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfop.errors import NO_ROOM, InputError, TfopError
from tfop.util import marks, textfiles
from tfop.workspace import state
from tfop.workspace.state import Link, Tree


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


@contextlib.contextmanager
def _explain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Make the workspace writable, or work in a copy of it."
        if error.errno in NO_ROOM:
            fix = "Free some space on its disk, or write to another."
        raise TfopError(f"Cannot write {path}: {error.strerror}.", fix) from None


def replace_file(path: Path, data: bytes) -> bool:
    """Gives `path` this content in one step, and returns whether it had other content."""
    with _explain_write_errors(path):
        return _replace_real_file(path.resolve(), data)  # A link stays a link.


def _replace_real_file(path: Path, data: bytes) -> bool:
    if path.is_file() and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".tfop-{os.urandom(8).hex()}")
    try:
        temporary.touch(0o777 if data.startswith(b"#!") else 0o666)  # The umask applies.
        temporary.write_bytes(data)
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    return True


def replace_files(root: Path, files: Mapping[str, bytes]) -> None:
    """Changes all of `files` or none."""
    old = {name: (root / name).read_bytes() for name in files if (root / name).is_file()}
    new_folders = {up for name in files for up in (root / name).parents if not up.exists()}
    try:
        for name, data in files.items():
            replace_file(root / name, data)
    except BaseException:
        for name in files:
            with contextlib.suppress(OSError, TfopError):
                if name in old:
                    replace_file(root / name, old[name])
                else:
                    (root / name).unlink()
        for folder in sorted(new_folders, reverse=True):  # The innermost first.
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def create_files(root: Path, files: Mapping[str, str]) -> None:
    """Creates all of `files` or none. One that exists with other content is an error."""
    new = []
    for name, text in files.items():
        if not os.path.lexists(root / name):
            new.append(name)
        elif textfiles.read_text(root / name) != text:
            raise InputError(
                f"{root / name} exists, and tfop never overwrites a file.",
                "Move it away, or choose another name.",
            )
    replace_files(root, {name: _encode(files[name]) for name in new})


def link(path: Path, destination: str) -> None:
    if not path.is_symlink() or os.readlink(path) != destination:
        temporary = path.with_name(path.name + ".new")
        temporary.unlink(missing_ok=True)
        temporary.symlink_to(destination)
        os.replace(temporary, path)


def tie_to_workspace(folder: Path, root: Path) -> None:
    """Makes a generated folder outside the workspace at `root`, and lets it find its way there."""
    with _explain_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        link(folder / state.WORKSPACE, str(root))


def write_generated_folder(folder: Path, tree: Tree) -> bool:
    """Makes `tree` the configuration by switching one link. Returns whether it changed."""
    with _explain_write_errors(folder):
        return _switch_slots(folder, tree)


def _switch_slots(folder: Path, tree: Tree) -> bool:
    ignore, current = folder / ".gitignore", folder / "current"
    is_tfops = ignore.exists() or current.is_symlink()
    if folder.is_file() or (not is_tfops and any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} was not made by tfop.", "Move it away: tfop needs that name.")
    replace_file(ignore, _encode(f"# {marks.GENERATED}\n*\n"))
    # in_target/installed_packages.py keeps changing this file. It starts at random, so that Bazel
    # cannot take a new folder for one whose results it has cached.
    if not (folder / "recheck").exists():
        replace_file(folder / "recheck", os.urandom(16).hex().encode())
    changed = state.read_tree(current) != tree
    if changed:
        old, new = state.SLOTS
        if current.is_symlink() and os.readlink(current) == new:
            old, new = new, old
        shutil.rmtree(folder / new, ignore_errors=True)
        # Links come last, so that nothing is written through one.
        for name, content in sorted(tree.items(), key=lambda item: isinstance(item[1], Link)):
            path = folder / new / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.destination)
            else:
                path.write_bytes(_encode(content))
                if content.startswith("#!"):
                    path.chmod(0o755)
        if current.is_dir() and not current.is_symlink():
            shutil.rmtree(current)  # A copy that followed links.
        link(current, new)
        shutil.rmtree(folder / old, ignore_errors=True)
    link(folder / "bazelrc", "current/bazelrc")
    if "bazel" in tree:
        link(folder / "bazel", "current/bazel")
    else:
        (folder / "bazel").unlink(missing_ok=True)
    return changed


def insert_block(data: bytes, lines: str, name: str) -> bytes:
    """Returns the file `name` with `lines` as a marked block, where the user's lines still win."""
    if name == ".bazelversion":  # bazelisk takes the first line, even if that is a comment.
        return textfiles.add_lines(data, lines, name, at_top=True)
    block, gap = f"{marks.BLOCK_BEGIN}\n{lines}{marks.BLOCK_END}\n", "\n" if data else ""
    if name == ".bazelrc":
        return textfiles.add_lines(data, block + gap, name, at_top=True)
    return textfiles.add_lines(data, gap + block, name)


def adopt(root: Path, blocks: Mapping[str, str]) -> None:
    """Adds tfop's lines to the user's files."""
    files = {
        name: insert_block(textfiles.read_bytes(root / name), lines, name)
        for name, lines in blocks.items()
    }
    replace_files(root, files)
