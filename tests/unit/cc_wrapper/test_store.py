"""The store of precompiled headers and of the runtime, through the wrapper and a real compiler."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import run, write
from tfop.cc_wrapper import store

DRIVER = "import sys; from tfop.cc_wrapper.main import main; sys.exit(main(sys.argv[1:]))"
RUNTIME = "local_config_tf/runtime/code.cc"
FILES = {
    "cc": '#!/bin/sh\necho >>calls\ng++ "$@" || exit\n[ ! -f edit ] || cat edit >tf/op.h\n',
    "tf/op.h": "#ifndef OP_H\n#define OP_H\nenum { kValue = 1 };\n#endif\n",
    "tf/precompiled/op.cc": "#include <op.h>\n",
    RUNTIME: "#include <op.h>\nint Value() { return kValue; }\n",
    "a.cc": "#include <op.h>\nint Mine() { return kValue; }\n",
}
EDITED = FILES["tf/op.h"].replace("1", "2")


class Workspace:
    def __init__(self, root, folder):
        self.root, self.folder = write(root, FILES), folder

    def compile(self, source=RUNTIME, *flags, output="a.o", **variables):
        """Returns whether the compiler ran."""
        write(self.root, {"calls": ""})
        options = ["-isystem", "tf", "-MD", "-MF", "a.d", *flags, "-c", source, "-o", output]
        variables = {"TFOP_COMPILED": self.folder, "TFOP_BUILD_ID": "one"} | variables
        command = ["env", *(f"{name}={value}" for name, value in variables.items())]
        command += [sys.executable, "-c", DRIVER, "gcc", "./cc", "", "", "c++17", "1", *options]
        self.log = run(*command, cwd=self.root).stderr
        return bool((self.root / "calls").read_text())

    def read(self, name="a.o"):
        return (self.root / name).read_bytes()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store"


@pytest.fixture
def first(tmp_path, folder):
    return Workspace(tmp_path / "first", folder)


@pytest.fixture
def second(tmp_path, folder):
    return Workspace(tmp_path / "second", folder)


def test_an_object_is_the_same_with_a_stored_header_as_without_a_store(tmp_path, first, second):
    alone = Workspace(tmp_path / "alone", tmp_path / "absent")
    for space, must_compile in [(first, True), (second, False), (alone, True)]:
        making = ["tf/precompiled/op.cc", "-DTFOP_PCH_MAKE"]
        assert space.compile(*making, output="op.pch") == must_compile
        assert b"tf/op.h" in space.read("a.d")
        space.compile("a.cc", "-DTFOP_PCH_USE=op.pch", "-DTFOP_PCH_EXPLAIN")
        assert "compiled with the header op.h" in space.log
    assert first.read() == second.read() == alone.read()


def test_an_entry_serves_only_the_same_headers_options_and_compiler(first, second):
    assert first.compile() and not second.compile() and first.read() == second.read()
    assert second.compile(RUNTIME, "-O1")
    assert second.compile(TFOP_BUILD_ID="two")
    assert second.compile(CPATH="elsewhere")
    times = (second.root / "tf/op.h").stat()
    write(second.root, {"tf/op.h": EDITED})
    os.utime(second.root / "tf/op.h", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert second.compile() and first.read() != second.read()


def test_a_file_that_an_option_names_counts(first):
    for level in "01":
        write(first.root, {"options": f"-O{level}"})
        assert first.compile(RUNTIME, "@options") and not first.compile(RUNTIME, "@options")


def test_a_compile_with_a_second_output_always_runs(first, second):
    first.compile(RUNTIME, "--coverage")
    assert second.compile(RUNTIME, "--coverage") and second.read("a.gcno")


def test_a_header_that_changes_during_the_compile_leaves_no_entry(first, second):
    write(first.root, {"edit": EDITED})
    write(second.root, {"tf/op.h": EDITED})
    assert first.compile() and second.compile() and first.read() != second.read()


@pytest.mark.parametrize("pattern", ["*.json", "?" * 64])
def test_a_damaged_entry_is_made_again(first, second, folder, pattern):
    first.compile()
    (path,) = folder.glob(pattern)
    path.write_bytes(bytes(path.stat().st_size))
    assert second.compile() and first.read() == second.read()
    assert not second.compile()


def test_builds_at_once_leave_one_whole_entry(tmp_path, folder, first):
    spaces = [Workspace(tmp_path / str(index), folder) for index in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(Workspace.compile, spaces))
    assert not first.compile() and {space.read() for space in spaces} == {first.read()}
    assert len(os.listdir(folder)) == 2


def test_a_full_store_leaves_nothing_half_written(folder, tmp_path, monkeypatch):
    def copy_half(source, copy):
        copy.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(store, "_copy_and_hash", copy_half)
    output = write(tmp_path, {"output": "whole"}) / "output"
    assert store.Store(folder, "").keep(["command"], output, []) is None
    assert os.listdir(folder) == []


def test_the_store_drops_what_was_used_least_recently(folder, tmp_path, monkeypatch):
    def keep(name):
        kept.keep([name], write(tmp_path, {name: name * 1000}) / name, [])
        for path in folder.iterdir():  # Time passes.
            os.utime(path, (0, path.stat().st_mtime - 4000))

    monkeypatch.setattr(store, "LIMIT", 3500)
    kept = store.Store(write(folder, {"complete": "", ".partial-0": "of a killed build"}), "")
    for name in "abc":
        keep(name)
    assert kept.find(["a"])
    keep("d")
    assert [name for name in "abcd" if kept.find([name])] == ["a", "c", "d"]
    assert sum(path.stat().st_size for path in folder.iterdir()) <= store.LIMIT
    assert (folder / "complete").exists() and not (folder / ".partial-0").exists()


@pytest.mark.parametrize("flags", [["-O2"], ["-g"]])
def test_gcc_precompiles_once_that_pays_and_the_object_stays_the_same(first, flags):
    def compile_with(*making):
        first.compile("tf/precompiled/op.cc", "-DTFOP_PCH_MAKE", *making, *flags, output="op.pch")
        first.compile("a.cc", "-DTFOP_PCH_USE=op.pch", "-DTFOP_PCH_EXPLAIN", *flags)
        assert "op.h fits" in first.log or "with the header op.h" in first.log
        return "with the header" in first.log, first.read()

    later = [compile_with("-DTFOP_PCH_LATER") for _ in range(6)]
    assert len(first.read("op.pch")) < 100_000
    at_once = compile_with("-DTFOP_PCH_LATER", "-DTFOP_PCH")
    assert [is_served for is_served, _ in [*later, at_once]] == [False] * 4 + [True] * 3
    assert len({code for _, code in [*later, at_once]}) == 1
    write(first.root, {"tf/op.h": EDITED})
    assert compile_with("-DTFOP_PCH_LATER")[1] != at_once[1]


def test_a_source_with_its_own_level_gets_the_same_object_from_a_precompiled_link(first):
    def compile_with_level():
        first.compile("a.cc", "-DTFOP_PCH_USE=op.pch", "-DTFOP_PCH_EXPLAIN", "-O2", "-O3")
        return "with the header" in first.log, first.read()

    add = "inline void Add(int* x, int* y, int n) { while (n-- > 0) x[n] += y[n]; }"
    use = "#include <op.h>\nauto Mine() { return Add; }\n"
    write(first.root, {"tf/op.h": FILES["tf/op.h"].replace("enum", f"{add}\nenum"), "a.cc": use})
    making = ["-DTFOP_PCH_MAKE", "-DTFOP_PCH_LATER", "-O2"]
    first.compile("tf/precompiled/op.cc", *making, output="op.pch")
    served, objects = zip(*(compile_with_level() for _ in range(5)))
    assert served[-1] and not served[0] and len(set(objects)) == 1


def test_a_users_file_in_or_beside_the_stores_folder_is_no_entry(folder):
    assert store.is_entry(f"{folder}/{'0' * 64}", folder)
    assert not store.is_entry(f"{folder}/op.h", folder)
    assert not store.is_entry(f"{folder}_ops/{'0' * 64}", folder)
