"""Faults that a library shows only late: at a call, at exit, on a newer system or beside a copy."""

import json
import shutil

import pytest

import helpers
import testbed
from helpers import doctor, findings, make_wheel, refused, run, tfop, write
from tfop.binary import elf
from tfop.check import libraries, needs

pytestmark = pytest.mark.tools

OP = """#include "tensorflow/core/framework/op.h"
REGISTER_OP(MY_OP).Input("x: float").Output("y: float");
"""
KERNEL = """#include "tensorflow/core/framework/op_kernel.h"
namespace {
struct Pass : tensorflow::OpKernel {
  using OpKernel::OpKernel;
  void Compute(tensorflow::OpKernelContext* c) override { c->set_output(0, c->input(0)); }
};
}
REGISTER_KERNEL_BUILDER(Name(MY_OP).Device("CPU"), Pass);
"""
# An object's name, its source and the op that it is about.
OBJECTS = {"op": (OP, "Relay"), "kernel": (KERNEL, "Relay"), "other": (OP, "Other")}
SOURCES = {
    "helper.c": "int helper;",
    "aborts.c": "#include <stdlib.h>\n__attribute__((destructor)) void End(void) { abort(); }",
    "stack.s": ".text\n.globl seven\nseven: ret\n",
    "nested.c": "int Run(int (*)());\nint F(int n) { int g() { return n; } return Run(g); }",
}


@pytest.fixture(scope="module")
def parts(tmp_path_factory, oldest):
    """A folder with objects and archives, so that each test only links."""
    folder = write(tmp_path_factory.mktemp("parts"), SOURCES)
    flags = tfop("flags", "--cflags", "--python", oldest).stdout.strip()
    for name, (source, op) in OBJECTS.items():
        write(folder, {f"{name}.cc": f'#define MY_OP "{op}"\n{source}'})
        run("sh", "-c", f"g++ -c {name}.cc {flags} && ar rc lib{name}.a {name}.o", cwd=folder)
    run("as", "stack.s", "-o", "stack.o", cwd=folder)
    return folder


@pytest.fixture
def build(parts, oldest, tmp_path):
    def run_build(*words, name="op.so", **options):
        result = tfop(
            "build", *words, "-o", tmp_path / name, "--python", oldest, cwd=parts, **options
        )
        result.library = tmp_path / name
        return result

    return run_build


def repair(library, python, **options):
    wheel = make_wheel(library.parent, {"other/__init__.py": "", "other/op.so": library})
    return tfop("repair", wheel, "--python", python, cwd=library.parent, **options)


@pytest.mark.parametrize(
    "words", [["libkernel.a"], ["-L.", "-lkernel"], ["--linkopt=libkernel.a", "--linkopt=-s"]]
)
def test_a_kernel_that_the_linker_drops_is_refused(build, words):
    result = build("op.o", *words, code=1)
    assert "[registration-dropped]" in result.stderr and "libkernel.a (kernel.o)" in result.stderr
    assert "alwayslink" in result.stderr and not result.library.exists()


def test_a_dropped_kernel_is_told_from_a_linked_one_of_the_same_file_name(build, oldest, tmp_path):
    write(tmp_path, {"kernel.cc": KERNEL.replace("MY_OP", '"Relay"').replace("CPU", "GPU")})
    flags = tfop("flags", "--cflags", "--python", oldest).stdout.strip()
    run("sh", "-c", f"g++ -c kernel.cc {flags} && ar rc gpu.a kernel.o", cwd=tmp_path)
    message = build("op.o", "kernel.o", tmp_path / "gpu.a", code=1).stderr
    assert "[registration-dropped]" in message and "gpu.a (kernel.o)" in message
    whole = f"--linkopt=-Wl,--whole-archive,{tmp_path}/gpu.a,--no-whole-archive"
    assert "Relay (CPU, GPU)" in build("op.o", "kernel.o", whole).stdout


def test_the_fix_works_and_an_unrelated_member_is_only_named(build):
    whole = "--linkopt=-Wl,--whole-archive,libkernel.a,--no-whole-archive"
    result = build("op.o", whole, "libother.a")
    assert "Relay (CPU)" in result.stdout
    assert "libother.a (other.o)" in result.stderr and "libkernel.a" not in result.stderr


def test_an_op_needs_a_kernel_in_some_library_of_the_wheel_or_an_excuse(build, oldest):
    op, kernel = build("op.o").library, build("kernel.o", "--no-check", name="kernel.so").library
    found = findings(doctor(oldest, op, "--load"))["op-without-kernel"]
    assert found["examples"] == ["Relay"] and "alwayslink" in found["fix"]
    doctor(oldest, op, kernel, "--load", code=0)
    excused = build("op.o", "helper.c", "-DTFOP_KERNELS_ELSEWHERE", name="excused.so").library
    doctor(oldest, excused, "--load", code=0)
    assert "[op-without-kernel]" in repair(op, oldest, code=1).stderr


def test_an_abort_at_exit_is_seen(build, oldest):
    message = build("op.o", "kernel.o", "aborts.c", code=1).stderr
    assert "[fails-at-exit]" in message and "Aborted" in message
    library = build("op.o", "kernel.o", "aborts.c", "--no-check").library
    assert "[fails-at-exit]" in repair(library, oldest, code=1).stderr


@pytest.mark.matrix
def test_an_abort_at_exit_is_seen_in_a_stable_library(parts, tmp_path):
    words = ["op.cc", "kernel.cc", "aborts.c", "--stable-abi", "-o", tmp_path / "op.so"]
    assert "[fails-at-exit]" in refused("build", *words, cwd=parts)


@pytest.mark.matrix
@pytest.mark.parametrize(("kept", "archived"), [("op", "kernel"), ("kernel", "op")])
def test_a_stable_library_loses_nothing_to_the_linker(parts, tmp_path, kept, archived):
    flags = tfop("flags", "--cflags", "--stable-abi").stdout.strip()
    run("sh", "-c", f"g++ -c {parts}/{archived}.cc {flags} && ar rc lib.a *.o", cwd=tmp_path)
    message = refused("build", parts / f"{kept}.cc", "lib.a", "--stable-abi", cwd=tmp_path)
    assert "[registration-dropped]" in message and f"lib.a ({archived}.o)" in message


def test_the_link_prevents_an_executable_stack_and_the_doctor_names_one(build, oldest):
    def read_stack(library):
        lines = run("readelf", "-lW", library).stdout.splitlines()
        return next(line.split()[6] for line in lines if "GNU_STACK" in line)

    assert read_stack(build("op.o", "kernel.o", "stack.o").library) == "RW"
    assert "noexecstack" in tfop("flags", "--ldflags", "--python", oldest).stdout
    assert "trampoline" in build("nested.c", code=1).stderr
    forced = ["op.o", "kernel.o", "--linkopt=-Wl,-z,execstack"]
    assert build(*forced, code=1).stderr.count("[executable-stack]") == 1
    library = build(*forced, "--no-check").library
    assert read_stack(library) == "RWE"
    assert list(findings(doctor(oldest, library))) == ["executable-stack"]


LOADS = """import json, runpy, sys, tensorflow as tf
tf.compat.v1.enable_eager_execution()
load = runpy.run_path(sys.argv[1])["open_library"]
def attempt(name):
    try:
        return load(name).relay([2.0]).numpy().tolist()
    except (ImportError, AttributeError) as error:
        return str(error)
print(json.dumps([attempt(name) for name in sys.argv[2:]]))
"""


def test_a_second_copy_names_the_first_and_a_link_is_no_copy(build, oldest, tmp_path):
    first = build("op.o", "kernel.o", name="first.so").library
    shutil.copy(first, tmp_path / "copy.so")
    (tmp_path / "soft.so").symlink_to(first)
    (tmp_path / "hard.so").hardlink_to(first)
    build("op.o", "kernel.o", "helper.c", name="rebuilt.so")
    build("op.o", "other.o", "kernel.o", name="grown.so")
    names = ["first", "copy", "first", "soft", "hard", "rebuilt", "grown"]
    paths = [tmp_path / f"{name}.so" for name in names]
    loader = helpers.ROOT / "tools/tfop/loader/loader.py"
    one, copy, *again, rebuilt, grown = json.loads(run(oldest, "-c", LOADS, loader, *paths).stdout)
    assert [one, *again] == [[2.0]] * 4
    for name, message in (("copy", copy), ("rebuilt", rebuilt)):
        assert f"{name}.so registers Relay, which this process already has from {first}" in message
    assert f"has that op from {first}" in grown


def test_the_doctor_lists_a_second_copy_among_the_causes(oldest):
    log = f"AttributeError: module '{'a' * 40}' has no attribute 'keep'"
    answer = tfop("doctor", "-", "--python", oldest, stdin=log, code=1).stdout
    assert "another copy of the library" in " ".join(answer.split())


def test_a_library_of_a_linked_library_is_to_be_linked_too(build, tmp_path):
    inner = helpers.shared_library(tmp_path / "libinner.so", "int Inner() { return 7; }")
    helpers.shared_library(tmp_path / "libouter.so", "int Inner(); int n = Inner();", inner)
    write(tmp_path, {"use.c": "extern int n;\nint Use(void) { return n; }"})
    words = ["op.o", "kernel.o", tmp_path / "use.c", f"-L{tmp_path}", "-louter"]
    assert "Link them too, with -linner." in build(*words, code=1).stderr
    build(*words, "-linner")


def test_a_real_load_overrules_the_model_of_the_linker(build, oldest, tmp_path):
    """ld.so also searches a library's auxiliary library, of which the model knows nothing."""
    helpers.shared_library(tmp_path / "libback.so", 'extern "C" int Back() { return 7; }')
    auxiliary = ["-Wl,--auxiliary=libback.so", f"-Wl,-rpath,{tmp_path}"]
    helpers.shared_library(tmp_path / "libfront.so", "int front;", *auxiliary)
    source = "extern int front;\nint Back(void);\nint Use(void) { return front + Back(); }"
    write(tmp_path, {"use.c": source})
    library = build("op.o", "kernel.o", tmp_path / "use.c", f"-L{tmp_path}", "-lfront").library
    assert "undefined-symbol" in findings(doctor(oldest, library))
    doctor(oldest, library, "--load", code=0)


def test_a_library_that_loads_only_after_another_is_refused(tmp_path):
    first = helpers.shared_library(tmp_path / "libfirst.so", "int First() { return 7; }")
    second = helpers.shared_library(tmp_path / "second.so", "int First(); int n = First();", first)
    target = helpers.facts(testbed.OLDEST)
    checked = libraries.check_prebuilt(target, {"first": first, "second": second})
    assert [finding.code for finding in checked.findings] == ["missing-library"]


def test_a_library_that_only_lies_beside_a_supplied_one_is_missing(tmp_path):
    back = helpers.shared_library(tmp_path / "libs/libback.so", "int Back() { return 7; }")
    front = helpers.shared_library(
        tmp_path / "libs/libfront.so", "int Back(); int n = Back();", back
    )
    path = helpers.shared_library(tmp_path / "op.so", "extern int n; int m = n;", front)
    link = libraries.Link("op.so", path, [front], [], [], stable_abi=False)
    checked = libraries.check_bazel_link(helpers.facts(testbed.OLDEST), link, None)
    assert [finding.code for finding in checked.findings] == ["missing-library"]


def test_a_direct_build_notes_its_cpu_features(build, oldest, tmp_path):
    def read_notes(*words):
        library = build("op.o", "kernel.o", "helper.c", "--copt=-mavx2", *words).library
        return needs.list_cpu_features([elf.Library(library)])

    assert read_notes() == ["avx2"]
    assert "runs only on CPUs with avx2." in repair(tmp_path / "op.so", oldest).stderr
    assert read_notes("-DTFOP_CPU_DISPATCH") == []


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-static", "-c", "-pie -fuse-ld=gold"])
def test_the_output_replaces_no_program_and_no_object(parts, tmp_path, flags):
    output = tmp_path / "mine"
    run("gcc", *flags.split(), "-xc", "-", "-o", output, stdin="int main() {}")
    before = output.read_bytes()
    assert "not an earlier result" in refused("build", parts / "op.cc", "-o", output)
    assert output.read_bytes() == before
