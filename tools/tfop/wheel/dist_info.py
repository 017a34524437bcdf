"""Reads and writes the files of a wheel's .dist-info folder."""

from __future__ import annotations

from collections.abc import Collection
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path

from packaging.tags import Tag, parse_tag
from pyproject_metadata import StandardMetadata

from tfop import __version__
from tfop.binary import contents
from tfop.errors import InputError
from tfop.formats import Role, Roles
from tfop.util import stored_json
from tfop.util.files import read_if_present


def read_tags(info: Path) -> set[Tag]:
    """Returns the tags in the WHEEL file of a .dist-info folder."""
    try:
        lines = read_headers(info / "WHEEL").get_all("Tag", [""])
        return {tag for line in lines for tag in parse_tag(line.strip())}
    except ValueError:
        raise InputError("The wheel's WHEEL file has no Tag.", "Build the wheel again.") from None


def read_headers(path: Path) -> Message:
    return HeaderParser().parsestr(read_if_present(path))


def write_wheel_file(info: Path, tags: Collection[Tag], build: str | None = None) -> None:
    """Writes the WHEEL file. `build` is the build number, if the wheel has one."""
    lines = ["Wheel-Version: 1.0", f"Generator: tfop {__version__}", "Root-Is-Purelib: false"]
    if build:
        lines.append(f"Build: {build}")
    lines += sorted(f"Tag: {tag}" for tag in tags)
    info.mkdir(parents=True, exist_ok=True)
    (info / "WHEEL").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def write(
    info: Path, project: StandardMetadata, tags: Collection[Tag], roles: dict[str, Role]
) -> None:
    """Writes the metadata into the .dist-info folder `info`."""
    write_wheel_file(info, tags)
    (info / "METADATA").write_bytes(bytes(project.as_rfc822()))
    (info / contents.ROLES).write_text(stored_json.serialize(Roles(dict(sorted(roles.items())))))
    groups = {"console_scripts": project.scripts, "gui_scripts": project.gui_scripts}
    sections = [
        f"[{group}]\n" + "".join(f"{name} = {function}\n" for name, function in entries.items())
        for group, entries in (groups | project.entrypoints).items()
        if entries
    ]
    if sections:
        (info / "entry_points.txt").write_text("\n".join(sections), encoding="utf-8")
