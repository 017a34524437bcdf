"""Precompiled headers, with a real compiler and tiny headers."""

import fcntl
import sys

import pytest

from helpers import run, write
from tfop.driver import pch, preamble

KERNEL = '#include "tensorflow/core/framework/op_kernel.h"\n'


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            f"\ufeff/* a\n */ // b\r\n#define A 1\r\n{KERNEL}#include <map>\n",
            f"#define A 1\n{KERNEL}",
        ),
        (f"#ifdef X\n#define A\n#endif\n{KERNEL}", ""),
        (f"int before;\n{KERNEL}", ""),
        (f'#include "macros.h"\n{KERNEL}', ""),
        ('#define A\n#include "own.h"\n', f"#define A\n#define OWN\n{KERNEL}#undef OWN\n"),
    ],
)
def test_the_preamble_is_only_what_the_source_starts_with(tmp_path, source, expected):
    own = f"#ifndef OWN\n#define OWN\n{KERNEL}int f();\n#endif\n"
    write(tmp_path, {"a.cc": source, "own.h": own, "macros.h": "#if X\n#define A\n#endif\n"})
    assert preamble.find(str(tmp_path / "a.cc"), [], []) == expected


def compile_with_driver(root, source, compiler="gcc"):
    code = "import sys; from tfop.driver.main import main; sys.exit(main(sys.argv[1:]))"
    options = ["-Iearly", "-isystem", "system", "-MD", "-MF", "a.d", "-c", source, "-o", "a.o"]
    run(sys.executable, "-c", code, compiler, "", "", root, *options, cwd=root)


@pytest.mark.parametrize(("alike", "headers"), [(pch.COMMON - 1, 0), (pch.COMMON, 1)])
def test_a_common_preamble_is_precompiled_at_first_sight(tmp_path, alike, headers):
    source = "#include <framework/op.h>\n"
    write(tmp_path, {f"ops/{index}/a.cc": source for index in range(alike)})
    write(tmp_path, {"ops/0/b.cc": f"#define B\n{source}", "system/framework/op.h": "#define H\n"})
    (tmp_path / "ops/0/dangling.cc").symlink_to("absent")
    compile_with_driver(tmp_path, "ops/0/a.cc")
    assert len(list(tmp_path.glob("pch/*/*.gch"))) == headers


def test_a_scattered_preamble_is_precompiled_only_once_it_proves_common(tmp_path):
    write(tmp_path, {"system/framework/op.h": "#define H\n"})
    headers = []
    for index in range(pch.COMMON):
        source = f"{index}/cc/ops/a.cc"
        compile_with_driver(write(tmp_path, {source: "#include <framework/op.h>\n"}), source)
        headers.append(len(list(tmp_path.glob("pch/*/*.gch"))))
    assert headers == [0] * (pch.COMMON - 1) + [1]


def test_an_action_whose_header_is_being_made_makes_the_next(tmp_path):
    for name in "ab":
        source = f"#define {name}\n#include <framework/op.h>\n"
        write(tmp_path, {f"ops/{index}/{name}.cc": source for index in range(pch.COMMON)})
    write(tmp_path, {"system/framework/op.h": "#define H\n"})
    compile_with_driver(tmp_path, "ops/0/a.cc")
    (busy,) = tmp_path.glob("pch/*")
    (busy / "headers.json").unlink()
    with (busy / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        compile_with_driver(tmp_path, "ops/1/a.cc")
    (made,) = tmp_path.glob("pch/*/headers.json")
    assert made.with_name("preamble.h").read_text() == source
    assert "ops/1/a.cc" in (tmp_path / "a.d").read_text()


def test_a_preamble_that_cannot_be_read_twice_is_compiled_plainly(tmp_path):
    header = "#ifndef H\n#define H\n#undef A\n#endif\n"
    source = "#define A\n#include <framework/op.h>\n#ifdef A\n#error changed\n#endif\n"
    write(tmp_path, {"system/framework/op.h": header, "a.cc": source})
    for _ in range(3):
        compile_with_driver(tmp_path, "a.cc")
    assert len(list(tmp_path.glob("pch/*/unusable"))) == 1


def test_a_new_header_earlier_on_the_path_is_seen(tmp_path):
    source = "#include <framework/op.h>\nint VALUE;\n"
    header = "#ifndef H\n#define H\n#include <value.h>\n#endif\n"
    write(tmp_path, {"a.cc": source, "system/framework/op.h": header})
    write(tmp_path, {"system/value.h": "#define VALUE shadowed\n", "early/other.h": ""})
    for _ in range(2):
        compile_with_driver(tmp_path, "a.cc")
    assert list(tmp_path.glob("pch/*/*.gch"))
    compile_with_driver(write(tmp_path, {"early/value.h": "#define VALUE new_one\n"}), "a.cc")
    assert "new_one" in run("nm", tmp_path / "a.o").stdout


@pytest.mark.parametrize("step", ["-xc++-header", "-dM"])
def test_a_compiler_that_was_killed_is_tried_again(tmp_path, step):
    killed = f'#!/bin/sh\ncase "$*" in *{step}*) [ -e well ] || kill -9 $$;; esac\nexec gcc "$@"\n'
    write(tmp_path, {"cc": killed, "a.cc": "#include <framework/op.h>\n"})
    write(tmp_path, {"system/framework/op.h": "#define H\n"})
    for _ in range(2):
        compile_with_driver(tmp_path, "a.cc", "./cc")
    assert not list(tmp_path.glob("pch/*/*.gch"))
    compile_with_driver(write(tmp_path, {"well": ""}), "a.cc", "./cc")
    assert list(tmp_path.glob("pch/*/*.gch"))
