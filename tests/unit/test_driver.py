"""The precompiled header, with real compilers and tiny headers, and nvcc's threads."""

import os
import random
import shutil
import sys

import pytest

import provide
from helpers import run, write
from tfop.driver import cuda, declarations

LIBRARY = {
    "tf/precompiled.cc": "",
    "tf/precompiled.h": "#define EIGEN_USE_THREADS\n#include <op.h>\n#include <extra.h>\n"
    "#undef EIGEN_USE_THREADS\n",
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
DRIVER = "import sys; from tfop.driver.main import main; sys.exit(main(sys.argv[1:]))"
INPUTS = "-DTFOP_PCH_USE=header.o,description.o"


def drive(root, compiler, source, output, *flags, code=0):
    options = ["-isystem", "tf", "-MD", "-MF", "a.d", *flags, "-c", source, "-o", output]
    family = "clang" if "clang" in str(compiler) else "gcc"
    arguments = [family, compiler, "", "", "c++17", "1", *options]
    return run(sys.executable, "-c", DRIVER, *arguments, cwd=root, code=code).stderr


@pytest.fixture(scope="module", params=["gcc", "clang"])
def made(request, tmp_path_factory):
    compiler = "gcc" if request.param == "gcc" else provide.conda("clang") / "bin/clang-19"
    root = write(tmp_path_factory.mktemp("made"), LIBRARY)
    drive(root, compiler, "tf/precompiled.cc", "header.o", "-DTFOP_PCH_MAKE")
    drive(root, compiler, "tf/precompiled.cc", "description.o", "-DTFOP_PCH_DESCRIBE")
    return root, compiler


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
# Each source that is not served would mean something else, or not build, after the header.
SOURCES = {
    "plain": (OP + returning("Mode()"), [], True),
    "other order": ("#include <value.h>\n" + OP + returning("VALUE"), [], True),
    "threads": ("#define EIGEN_USE_THREADS\n" + OP + returning("Pool().size"), [], True),
    "own macro": ("#define MINE 4\n" + OP + returning("MINE"), ["-DOTHER", "-Wextra"], True),
    "own code first": ("struct Mine { int n = 5; };\n" + OP + returning("Mine().n"), [], True),
    "local name": (OP + returning("[] { int limit = 6; return limit; }()"), [], True),
    "all included": (OP + "#include <extra.h>\n" + returning("Pick(1) + CHECK"), [], True),
    "no threads": (OP + "#ifdef EIGEN_USE_THREADS\n#error\n#endif\n" + returning("1"), [], True),
    "as saved": ("\ufeff" + (OP + returning("Mode()")).replace("\n", "\r\n"), [], True),
    "macro first": ("#define QUIET\n" + OP + returning("Mode()"), [], False),
    "macro as option": (OP + returning("Mode()"), ["-DQUIET"], False),
    "keyword": ("#define private public\n" + OP + returning("Box().hidden"), [], False),
    "pragma": ("#pragma pack(1)\n" + OP + returning("sizeof(Padded)"), [], False),
    "option": (OP + returning("sizeof(Padded)"), ["-fpack-struct=1"], False),
    "optimised": (OP + returning("__OPTIMIZE__"), ["-O2"], False),
    "shadowed header": (OP + returning("VALUE"), ["-Iearly"], False),
    "extra macro": (
        OP + "#ifndef CHECK\n#define CHECK 1\n#endif\n" + returning("CHECK"),
        [],
        False,
    ),
    "macro too soon": (
        OP + "#ifdef CHECK\n#error\n#endif\n#include <extra.h>\n" + returning("1"),
        [],
        False,
    ),
    "better overload": (OP + returning("Pick(1)"), [], False),
    "hidden function": (OP + "int Scale(int) { return 1; }\n" + returning("Scale(1)"), [], False),
    "hidden value": (OP + "const int limit = 1;\n" + returning("limit"), [], False),
    "hidden enumerator": (OP + "enum { kFirst = 1 };\n" + returning("kFirst"), [], False),
    "operator": (OP + returning("Box() + 1"), [], False),
    "specialisation": (OP + returning("Trait<Box>::value"), [], False),
    "redefinition": (
        OP + "namespace lib { struct Extra { int n = 1; }; }\n" + returning("Extra().n"),
        [],
        False,
    ),
    "nested": (f"namespace outer {{\n{OP}}}\n" + returning("outer::lib::Mode()"), [], False),
}


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_means_the_same_with_the_header_as_without(made, tmp_path, name):
    source, flags, served = SOURCES[name]
    root = shutil.copytree(made[0], tmp_path / "copy")
    write(root, {"a.cc": source, "early/value.h": "#define VALUE 9\n"})
    expected, _ = result(root, made[1], *flags)
    found, log = result(root, made[1], INPUTS, *flags)
    assert found == expected
    assert ("compiled with the header" in log) == served, log
    assert "tf/op.h" in (root / "a.d").read_text()


def test_an_error_is_reported_once_and_as_without_the_header(made, tmp_path):
    root = write(shutil.copytree(made[0], tmp_path / "copy"), {"a.cc": OP + returning("absent")})
    plain = drive(root, made[1], "a.cc", "a.o", code=1)
    assert "absent" in plain and drive(root, made[1], "a.cc", "a.o", INPUTS, code=1) == plain


def test_a_killed_compiler_fails_the_action_so_that_the_next_build_tries_again(tmp_path):
    write(tmp_path, {**LIBRARY, "cc": "#!/bin/sh\nkill -9 $$\n"})
    log = drive(tmp_path, "./cc", "tf/precompiled.cc", "header.o", "-DTFOP_PCH_MAKE", code=1)
    assert "Build again" in log and not (tmp_path / "header.o").exists()


def test_sources_do_without_a_header_that_does_not_compile(tmp_path):
    write(tmp_path, {**LIBRARY, "tf/extra.h": "#error broken\n", "a.cc": OP + returning("Mode()")})
    drive(tmp_path, "gcc", "tf/precompiled.cc", "header.o", "-DTFOP_PCH_MAKE")
    drive(tmp_path, "gcc", "tf/precompiled.cc", "description.o", "-DTFOP_PCH_DESCRIBE")
    assert result(tmp_path, "gcc", INPUTS)[0] == 1


FORMS = {
    "int {}(int a = (1, 2)) {{ int inner; return '}}'; }}": "overload",
    "template <class T, int N = 2> auto {}(T t) -> decltype(t);": "overload",
    'static const char* const {}[] = {{"a;", "{{"}};': "value",
    "extern int (*{})(int parameter);": "overload",
    "template <class T> struct {} final : Base<T> {{ void Member(); }};": "type",
    "typedef struct {{ int field; }} {};": "value",
    "using {} = std::map<int, Other>;": "type",
    "using other::{};": "using",
    "enum {{ {} = 1 << 2 }};": "value",
    "enum class {} : int {{ kScoped }};": "type",
    '[[deprecated("x")]] __attribute__((cold)) inline void {}() noexcept {{}}': "overload",
}


@pytest.mark.parametrize("seed", range(20))
def test_every_declared_name_is_found_in_its_namespace(seed):
    chance, text, expected, spaces = random.Random(seed), "\n", set(), [""]
    for index in range(60):
        step = chance.random()
        if step < 0.2:
            opening = chance.choice(["namespace n{}", "inline namespace v{}", 'extern "C"'])
            text += opening.format(index) + " {"
            spaces.append(f"n{index}" if opening[0] == "n" else spaces[-1])
        elif step < 0.35 and spaces[1:]:
            text += "}"
            spaces.pop()
        else:
            form, kind = chance.choice(list(FORMS.items()))
            text += form.format(f"name{index}")
            expected.add((f"name{index}", kind, spaces[-1]))
        text += chance.choice([" ", "\n", '\n# 3 "a.h" 1\n', "\n#define M {\n"])
    assert {each[:3] for each in declarations.find(text + "\n")} == expected


def test_actions_share_the_spare_threads():
    pool = f"test-{os.getpid()}"
    with (
        cuda.threads(3, 3, pool) as first,
        cuda.threads(5, 3, pool) as second,
        cuda.threads(5, 3, pool) as third,
    ):
        assert (first, second, third) == (3, 2, 1)
    with cuda.threads(5, 3, pool) as later:
        assert later == 4


def test_a_source_that_needs_its_newer_standard_keeps_it(tmp_path):
    root = ["-isystem", "local_config_tf/compat", "-std=c++20"]
    files = {"new.cc": "template <class> concept Any = true;", "plain.cc": "int x = __cplusplus;"}
    write(tmp_path, files | {"wrong.cc": "int x = y;"})
    assert drive(tmp_path, "gcc", "new.cc", "a.o", *root) == ""
    assert drive(tmp_path, "gcc", "plain.cc", "a.o", *root).count("warning") == 1
    assert drive(tmp_path, "gcc", "wrong.cc", "a.o", *root, code=1).count("error:") == 1
