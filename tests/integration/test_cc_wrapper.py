"""The compiler wrapper and its precompiled header, with real compilers and tiny headers."""

import shutil
import sys

import pytest

import provide
from helpers import run, write

LIBRARY = {
    "tf/precompiled/op.cc": "#include <op.h>\n",
    "tf/precompiled/extra.cc": "#include <op.h>\n#include <extra.h>\n",
    "tf/op.h": """#ifndef OP_H
#define OP_H
#include <value.h>
namespace lib {
struct Box {
 private:
  int hidden = 0;
 public:
  operator int() const { return 3; }
};
inline int Pick(double) { return 1; }
inline int Mode() {
#ifndef QUIET
  return 1;
#endif
  return 2;
}
struct Padded { char a; int b; };
template <class T> struct Trait { static const int value = 1; };
#ifdef EIGEN_USE_THREADS
struct Pool { int size = 8; };
#endif
}
#endif
""",
    "tf/third.h": "namespace lib { template <class T> int Choose(T t) { return lib::Pick(t); } }\n",
    "tf/tensorflow/core/shapes.h": "struct Shape { int rank = 6; };\n",
    "tf/value.h": "#ifndef VALUE\n#define VALUE 1\n#endif\n",
    "tf/extra.h": """#ifndef EXTRA_H
#define EXTRA_H
#define CHECK 7
namespace lib {
inline int Pick(int) { return 2; }
inline int Scale(int) { return 20; }
const int limit = 20;
enum { kFirst = 20 };
struct Extra {};
inline int operator+(const Box&, int) { return 20; }
template <> struct Trait<Box> { static const int value = 20; };
}
#endif
""",
}
OP = "#include <op.h>\n"
DRIVER = "import sys; from tfop.cc_wrapper.main import main; sys.exit(main(sys.argv[1:]))"
INPUTS = "-DTFOP_PCH_USE=op.pch,extra.pch"


def drive(root, compiler, source, output, *flags, code=0, standard="c++17"):
    options = [
        "-isystem",
        "tf",
        "-MD",
        "-MF",
        "a.d",
        "-DEIGEN_USE_THREADS=",
        *flags,
        "-c",
        source,
        "-o",
        output,
    ]
    family = "clang" if "clang" in str(compiler) else "gcc"
    arguments = [family, compiler, "", "", standard, "1", *options]
    return run(sys.executable, "-c", DRIVER, *arguments, cwd=root, code=code).stderr


def make_chain(root, compiler):
    below = []
    for name in ("op", "extra"):
        source = f"tf/precompiled/{name}.cc"
        drive(root, compiler, source, f"{name}.pch", "-DTFOP_PCH_MAKE", *below)
        below = ["-DTFOP_PCH_USE=op.pch"] if compiler != "gcc" else []
    return root


@pytest.fixture(scope="module", params=["gcc", "clang"])
def made(request, tmp_path_factory):
    compiler = "gcc" if request.param == "gcc" else provide.conda("clang") / "bin/clang-19"
    return make_chain(write(tmp_path_factory.mktemp("made"), LIBRARY), compiler), compiler


def returning(expression):
    return f"namespace lib {{ int Result() {{ return {expression}; }} }}\n"


def result(root, compiler, *flags):
    log = drive(root, compiler, "a.cc", "a.o", "-DTFOP_PCH_EXPLAIN", *flags)
    run("gcc", "-fPIC", "a.o", "-xc++", "-", cwd=root, stdin=MAIN)
    return int(run(root / "a.out").stdout), log


MAIN = """namespace lib { int Result(); }
extern "C" int printf(const char*, ...);
int main() { printf("%d", lib::Result()); }
"""
EXTRA = "#include <extra.h>\n"
THIRD = "#include <third.h>\n"
SHAPES = "#include <tensorflow/core/shapes.h>\n"
OWN_CHECK = "#ifndef CHECK\n#define CHECK 1\n#endif\n"
# A source, its options, and the header that it gets. A larger one would change or break it.
SOURCES = {
    "plain": (OP + returning("Mode()"), [], "op.h"),
    "other order": ("#include <value.h>\n" + OP + returning("VALUE"), [], "op.h"),
    "threads": ("#define EIGEN_USE_THREADS\n" + OP + returning("Pool().size"), [], "op.h"),
    "threads stay on": (
        OP + "#ifdef EIGEN_USE_THREADS\n" + returning("1") + "#endif\n",
        [],
        "op.h",
    ),
    "own macro": ("#define MINE 4\n" + OP + returning("MINE"), ["-DOTHER", "-Wextra"], "op.h"),
    "all included": (OP + EXTRA + returning("Pick(1) + CHECK"), [], "extra.h"),
    "as saved": ("\ufeff" + (OP + returning("Mode()")).replace("\n", "\r\n"), [], "op.h"),
    "own code first": ("struct Mine { int n = 5; };\n" + OP + returning("Mine().n"), [], None),
    "own code between": (OP + "int n = lib::Pick(1);\n" + EXTRA + returning("n"), [], "op.h"),
    "macro first": ("#define QUIET\n" + OP + returning("Mode()"), [], None),
    "macro as option": (OP + returning("Mode()"), ["-DQUIET"], None),
    "keyword": ("#define private public\n" + OP + returning("Box().hidden"), [], None),
    "pragma": ("#pragma pack(1)\n" + OP + returning("sizeof(Padded)"), [], None),
    "option": (OP + returning("sizeof(Padded)"), ["-fpack-struct=1"], None),
    "shadowed header": (OP + returning("VALUE"), ["-Iearly"], None),
    "extra macro": (OP + OWN_CHECK + returning("CHECK"), [], "op.h"),
    "macro too soon": (
        OP + "#ifdef CHECK\n#define N 1\n#else\n#define N 2\n#endif\n" + EXTRA + returning("N"),
        [],
        "op.h",
    ),
    "better overload": (OP + returning("Pick(1)"), [], "op.h"),
    "overload in a template": (
        OP + "template <class T> int Call(T t) { return lib::Pick(t); }\n" + returning("Call(1)"),
        [],
        "op.h",
    ),
    "hidden function": (OP + "int Scale(int) { return 1; }\n" + returning("Scale(1)"), [], "op.h"),
    "hidden value": (OP + "const int limit = 1;\n" + returning("limit"), [], "op.h"),
    "operator": (OP + "auto box = lib::Box();\n" + returning("box + 1"), [], "op.h"),
    "specialisation": (OP + returning("Trait<Box>::value"), [], "op.h"),
    "third party between": (OP + THIRD + EXTRA + returning("Choose(1)"), [], "op.h"),
    "third party last": (OP + EXTRA + THIRD + returning("Choose(1)"), [], "extra.h"),
    "tensorflow first": (SHAPES + OP + returning("Shape().rank"), [], "op.h"),
    "nested": (f"namespace outer {{\n{OP}}}\n" + returning("outer::lib::Mode()"), [], None),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_means_the_same_with_the_header_as_without(made, tmp_path, name):
    source, flags, header = SOURCES[name]
    root = shutil.copytree(made[0], tmp_path / "copy")
    write(root, {"a.cc": source, "early/value.h": "#define VALUE 9\n"})
    expected, _ = result(root, made[1], *flags)
    found, log = result(root, made[1], INPUTS, *flags)
    assert found == expected
    assert (f"with the header {header}" if header else "without the precompiled") in log
    assert "tf/op.h" in (root / "a.d").read_text()


@pytest.mark.parametrize("name", ["absent", "CHECK", "Scale"])
def test_an_error_is_reported_once_and_as_without_the_header(made, tmp_path, name):
    root = write(
        shutil.copytree(made[0], tmp_path / "copy"), {"a.cc": OP + returning(f"{name}(1)")}
    )
    plain = drive(root, made[1], "a.cc", "a.o", code=1)
    assert name in plain and drive(root, made[1], "a.cc", "a.o", INPUTS, code=1) == plain


def test_a_killed_compiler_fails_the_action_so_that_the_next_build_tries_again(tmp_path):
    write(tmp_path, {**LIBRARY, "cc": "#!/bin/sh\nkill -9 $$\n"})
    log = drive(tmp_path, "./cc", "tf/precompiled/op.cc", "header.o", "-DTFOP_PCH_MAKE", code=1)
    assert "Build again" in log and not (tmp_path / "header.o").exists()


def test_sources_do_without_a_header_that_does_not_compile(tmp_path):
    write(tmp_path, {**LIBRARY, "tf/extra.h": "#error broken\n", "a.cc": OP + returning("Mode()")})
    assert result(make_chain(tmp_path, "gcc"), "gcc", INPUTS)[0] == 1


def test_a_source_that_needs_its_newer_standard_keeps_it(tmp_path):
    root = ["-isystem", "local_config_tf/compat", "-std=c++20"]
    files = {"new.cc": "template <class> concept Any = true;", "plain.cc": "int x = __cplusplus;"}
    write(tmp_path, files | {"wrong.cc": "int x = y;"})
    assert drive(tmp_path, "gcc", "new.cc", "a.o", *root) == ""
    assert drive(tmp_path, "gcc", "plain.cc", "a.o", *root).count("warning") == 1
    assert drive(tmp_path, "gcc", "wrong.cc", "a.o", *root, code=1).count("error:") == 1


def test_cxx17_is_refused_beside_the_headers_of_a_tensorflow_on_cxx14(tmp_path):
    modern = "namespace a::b { inline int n = [] { if constexpr (true) return 1; }(); }\n"
    modern += "#include <optional>\nstd::optional<int> maybe;\n"
    files = {"alone.cc": modern, "op.cc": "#include <op.h>\n" + modern}
    write(tmp_path, files | {"local_config_tf/compat/op.h": ""})
    options = ["-I", "local_config_tf/compat", "-std=c++17"]
    drive(tmp_path, "gcc", "alone.cc", "a.o", *options, standard="c++14")
    drive(tmp_path, "gcc", "op.cc", "a.o", *options, "-DTFOP_KEEP_FLAGS", standard="c++14")
    log = drive(tmp_path, "gcc", "op.cc", "a.o", *options, standard="c++14", code=1)
    assert "op.cc compiles only with -std=c++17" in log and "-DTFOP_KEEP_FLAGS" in log
