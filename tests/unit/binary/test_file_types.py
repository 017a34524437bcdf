import random
import struct

import pytest

from helpers import run, shared_library
from tfop.binary import file_types, symbol_versions
from tfop.binary.file_types import MadeFor

MACH_O = b"\xcf\xfa\xed\xfe" + struct.pack("<I", 0x100000C)
PE = b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + b"PE\0\0" + struct.pack("<H", 0x8664)
SEVERAL = b"\xca\xfe\xba\xbe" + struct.pack(">II16xI", 2, 0x1000007, 0x100000C)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (MACH_O, MadeFor("Mach-O", ["aarch64"])),
        (SEVERAL, MadeFor("Mach-O", ["x86_64", "aarch64"])),
        (PE, MadeFor("PE", ["x86_64"])),
        (b"\xca\xfe\xba\xbe\0\0\0\x34 a Java class", None),
        (b"MZ, a name in a text".ljust(200), None),
        (b"\x64\x86 data that starts as an object file does", None),
    ],
)
def test_a_header_names_its_platform(tmp_path, content, expected):
    (tmp_path / "file").write_bytes(content)
    assert file_types.find_platform(tmp_path / "file") == expected


def test_an_archive_is_for_the_platform_of_its_members_however_it_is_damaged(tmp_path):
    name = "a_name_that_is_too_long_for_the_header.o"
    run("g++", "-c", "-xc", "-", "-o", name, stdin="int own;", cwd=tmp_path)
    run("ar", "rcs", "a.a", name, cwd=tmp_path)
    path, chance = tmp_path / "a.a", random.Random(1)
    assert file_types.find_platform(path) == MadeFor("ELF", ["x86_64"], is_static=True)
    whole = path.read_bytes()
    for _ in range(300):
        data = bytearray(whole[: chance.randrange(9, 400)])
        data[chance.randrange(8, len(data))] = chance.choice(b"-09 \0\xff")
        path.write_bytes(data)
        made_for = file_types.find_platform(path)
        assert made_for is None or made_for.is_static


def test_a_linker_takes_a_limited_library_for_an_older_release(tmp_path):
    source = """extern "C" { int old_wait() { return 1; } int new_wait() { return 2; }
    int added() { return 3; } }
    __asm__(".symver old_wait,waits@V_1\\n.symver new_wait,waits@@V_2");"""
    (tmp_path / "versions").write_text("V_1 { waits; }; V_2 { waits; added; } V_1;")
    library = shared_library(
        tmp_path / "libv.so", source, f"-Wl,--version-script={tmp_path}/versions"
    )
    library.write_bytes(symbol_versions.limit(library.read_bytes(), ["V_1"]))

    def link(function, **options):
        program = f"int {function}(); int main() {{ return {function}(); }}"
        words = ["gcc", "-xc", "-", "-xnone", library, f"-Wl,-rpath,{tmp_path}"]
        return run(*words, stdin=program, cwd=tmp_path, **options)

    link("waits")
    run(tmp_path / "a.out", code=1)
    assert "added" in link("added", code=1).stderr
