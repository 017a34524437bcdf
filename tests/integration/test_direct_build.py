"""`tfop build`, `tfop.load` and `tfop.load_inline`."""

import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

import testbed
from helpers import ROOT, call, facts, refused, replace, run, tfop, write
from tfop.toolchain import user_cache

pytestmark = pytest.mark.tools

OP = """#include "tensorflow/core/framework/op.h"
REGISTER_OP("Constant7").Output("y: int32").Doc("Gives a number.");
"""
KERNEL = """#include "tensorflow/core/framework/op_kernel.h"
#include "number.h"
using namespace tensorflow;
struct Kernel : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* c) override { c->set_output(0, Tensor(NUMBER)); }
};
REGISTER_KERNEL_BUILDER(Name("Constant7").Device(DEVICE_CPU), Kernel);
"""
CALL = """import tensorflow as tf
tf.compat.v1.enable_eager_execution()
print(tf.load_op_library({!r}).constant7().numpy())"""
QUICK = ["--stable-abi", "--copt=-O0", "--copt=-DTFOP_NO_PCH"]


def test_an_old_script_s_sources_and_flags(tmp_path, oldest):
    folder = write(
        tmp_path / "my ops, 2",
        {
            "op.CPP": "\ufeff" + OP.replace("\n", "\r\n"),
            "kernel.cc": KERNEL,
            "inc/number.h": 'extern "C" int base(), added();\n#define NUMBER base()+added()+MORE',
            "added.c": "int added(void) { int class = 20; return class; }",
            "lib/base.c": "int base(void) { return 100; }",
        },
    )
    run("gcc", "-shared", "-fPIC", "base.c", "-o", "libbase.so", cwd=folder / "lib")
    stale = Path(facts(testbed.NEWEST).include_dir).parent
    flags = ["-Iinc", "-D", "MORE=3", "-Llib", "-lbase", "--copt", "-O0", "--python", oldest]
    flags += [
        f"-I{stale}/include",
        f"-L{stale}",
        "-ltensorflow_framework",
        "-D_GLIBCXX_USE_CXX11_ABI=1",
    ]
    built = tfop("build", "op.CPP", *flags, "kernel.cc", "added.c", cwd=folder)
    assert "Built op.so for TensorFlow 1.15.5: Constant7 (CPU)" in built.stdout
    assert built.stderr.count("warning: ") == 3
    assert call(oldest, CALL.format(str(folder / "op.so"))).stdout == "123\n"


@pytest.mark.parametrize(
    ("sources", "named"),
    [
        (["kernel.cc", "-DNUMBER=1"], "[kernel-without-op]"),
        (["op.cc", "kernel.cc", "-DNUMBER=absent()"], "Name the source that defines it too"),
        (["empty.c"], "[registers-nothing]"),
        (["empty.c", "-labsent"], "absent"),
        (["lost.c"], "with -I"),
        (["absent.cc"], "absent.cc is not a file"),
        (["number.h"], "Leave headers out"),
        (["-shared", "op.cc", "-fPIC"], "no option -shared -fPIC"),
        (["gpu.cu"], "no GPU kernels"),
        (["op.cc", "--cuda"], "no GPU kernels"),
    ],
)
def test_a_failure_leaves_the_earlier_result(tmp_path, sources, named):
    files = {
        "op.cc": OP,
        "kernel.cc": KERNEL,
        "number.h": "int absent();",
        "empty.c": "",
        "gpu.cu": "",
    }
    write(tmp_path, files | {"lost.c": '#include "lost.h"', "out.so": b"\x7fELF earlier"})
    before = sorted(tmp_path.iterdir())
    message = tfop("build", *sources, "-o", "out.so", *QUICK, cwd=tmp_path, code=None).stderr
    assert named in message and message.count("fix: ") == 1
    assert (tmp_path / "out.so").read_bytes() == b"\x7fELF earlier"
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "flags",
    [
        [],
        pytest.param(["--hermetic"], marks=pytest.mark.matrix),
        pytest.param(["--stable-abi"], marks=pytest.mark.matrix),
    ],
)
def test_later_builds_use_a_precompiled_header_and_follow_edits(tmp_path, oldest, newest, flags):
    python, served = newest if flags else oldest, []
    # No other test has these options, so they have no header yet.
    flags = [*flags, "--python", python, f"--copt=-DRUN={time.time_ns()}"]
    for number in range(3):
        write(tmp_path, {"op.cc": KERNEL + OP, "number.h": f"#define NUMBER {number}"})
        log = tfop("build", "op.cc", *flags, "-DTFOP_PCH_EXPLAIN", cwd=tmp_path).stderr
        served.append("compiled with the header" in log)
    assert served == ["--hermetic" in flags, True, True]
    assert call(python, CALL.format(str(tmp_path / "op.so"))).stdout == "2\n"


def test_ctrl_c_ends_the_build_and_its_compilers(tmp_path, oldest):
    slow = f'#!/bin/sh\ncase "$*" in *slow*) echo $$ $* >>{tmp_path}/log; exec sleep 120 ;; esac\n'
    sources = {f"slow{index}.cc": "" for index in range(5)}
    write(tmp_path, sources | {"gcc": slow + 'exec gcc "$@"', "log": ""})
    command = [sys.executable, "-m", "tfop", "build", *sources, "-j3", "--compiler", "./gcc"]
    # A shell's background job would inherit that Ctrl-C is ignored.
    command = ["env", "--default-signal=INT", *command, "--python", oldest]

    def count_started():
        """A source may have several compilers at once, while a precompiled header is tried."""
        return sum(name in (tmp_path / "log").read_text() for name in sources)

    with subprocess.Popen(command, cwd=tmp_path) as build:
        while count_started() < 3 and build.poll() is None:
            time.sleep(0.05)
        build.send_signal(signal.SIGINT)
        assert build.wait(60) == 130
    pids = {int(line.split()[0]) for line in (tmp_path / "log").read_text().splitlines()}
    compilers = [process for process in psutil.process_iter() if process.pid in pids]
    alive = psutil.wait_procs(compilers, timeout=20)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert count_started() == 3


@pytest.mark.parametrize("output", ["op.cc", "notes.txt", "."])
def test_the_output_replaces_no_other_file(tmp_path, output):
    write(tmp_path, {"op.cc": OP, "notes.txt": "mine"})
    assert "not an earlier result" in refused("build", "op.cc", "-o", output, cwd=tmp_path)


@pytest.mark.matrix
@pytest.mark.parametrize("flags", [[], ["--hermetic"]])
def test_cuda(tmp_path, flags):
    sources = sorted((ROOT / "tensorflow_time_two").glob("*.cc"))
    flags = [*flags, "--cuda", "--cuda-archs", "8.0", "--cuda-path", testbed.cuda(), f"-I{ROOT}"]
    python = testbed.tensorflow("2.16")
    built = tfop("build", *sources, "-o", "ops.so", *flags, "--python", python, cwd=tmp_path)
    assert "TimeTwo (CPU, GPU)" in built.stdout
    assert "sm_80" in run(testbed.cuobjdump(), "--list-elf", tmp_path / "ops.so").stdout


PRELUDE = """import tfop
from pathlib import Path
from tfop.api import CompileError, TfopError
from tfop.library import direct_build
builds, real = [], direct_build.build
direct_build.build = lambda *given, **named: builds.append(1) or real(*given, **named)
def load(**named):
    quick = {"stable_abi": True, "copts": ["-O0", "-DTFOP_NO_PCH"]}
    return tfop.load("op.cc", include_dirs=["second"], **quick, **named)
"""


def script(text):
    return PRELUDE + textwrap.dedent(text)


@pytest.mark.matrix
def test_load_builds_once_for_several_processes_and_never_runs_old_code(tmp_path, newest):
    write(tmp_path, {"op.cc": OP + KERNEL, "second/number.h": "#define NUMBER 1"})
    env = {"TFOP_CACHE": str(tmp_path / "cache"), "PATH": "/usr/bin:/bin"}
    env["TFOP_COMPILED"] = str(user_cache.open_compiled())  # It spares this test the runtime.
    first = script("print(load().constant7().numpy(), len(builds), load() is load())")
    children = [
        subprocess.Popen([newest, "-c", first], cwd=tmp_path, env=env, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    assert sorted(child.communicate()[0] for child in children) == [b"1 0 True\n", b"1 1 True\n"]
    later = """
    print(load().constant7.__doc__.splitlines()[0], len(builds))
    Path("number.h").write_text("#define NUMBER 2")  # It hides the one in second/.
    try:
        load()
    except TfopError as error:
        print(error.fix)
    try:
        tfop.load_inline('#include <cstdio>\\nint broken = "text";', stable_abi=True)
    except CompileError as error:
        print("inline.cc:2:" in str(error))
    """
    lines = call(newest, script(later), cwd=tmp_path, env=env).stdout.splitlines()
    assert lines[0] == "Gives a number. 0" and "Restart Python" in lines[1] and lines[2] == "True"
    assert call(newest, first, cwd=tmp_path, env=env).stdout == "2 0 True\n"
    assert "ops-loaded" in tfop("cache", "clean", env=env).stdout


NAMED_BY_MACRO = """void *TF_NewOpDefinitionBuilder(const char*), *TF_NewStatus(void);
void TF_RegisterOpDefinition(void*, void*);
__attribute__((constructor)) static void define(void) {
  TF_RegisterOpDefinition(TF_NewOpDefinitionBuilder(MY_OP), TF_NewStatus());
}
"""


def test_load_follows_the_files_that_options_name(tmp_path, newest):
    text = """
    def load():
        options = {"copts": ["@outer", "-specs=specs"], "linkopts": ["-Wl,-Map=op.map"]}
        builds.clear()
        module = tfop.load("op.c", hermetic=False, **options)
        print(*(name for name in dir(module) if name.startswith("Op")), bool(builds))
    load()
    load()
    Path("my inner").write_text("-DMY_OP='\\"OpTwo\\"'")
    load()
    Path("specs").write_text('*cpp:\\n+ -include late.h\\n')
    load()
    """
    files = {"op.c": NAMED_BY_MACRO, "outer": "'@my inner'", "my inner": "-DMY_OP='\"OpOne\"'"}
    files |= {"specs": "", "late.h": '#undef MY_OP\n#define MY_OP "OpThree"\n'}
    env = {"TFOP_CACHE": tmp_path / "cache"}
    lines = call(newest, script(text), cwd=write(tmp_path, files), env=env).stdout.splitlines()
    assert lines == ["OpOne True", "OpOne False", "OpTwo True", "OpThree True"]


@pytest.mark.matrix
def test_load_follows_archives_new_headers_and_remembered_choices(tmp_path, newest):
    number = 'extern "C" int base();\n#define NUMBER base() + MORE + {}'
    source = OP + KERNEL.replace('"number.h"', '<number.h>\n#include "../more.h"')
    files = {"real/src/op.cc": source, "real/more.h": "#ifndef MORE\n#define MORE 0\n#endif"}
    write(tmp_path, files | {"work/second/number.h": number.format(10)})
    (work := tmp_path / "work").joinpath("linked").symlink_to(tmp_path / "real/src")

    def archive(value):
        run(
            "gcc",
            "-c",
            "-xc",
            "-",
            "-o",
            "base.o",
            cwd=work,
            stdin=f"int base() {{ return {value}; }}",
        )
        run("ar", "rc", "libbase.a", "base.o", cwd=work)

    def load():
        options = (
            "copts=['-O0', '-Ifirst', '-Isecond'], linkopts=['-L.', '-lbase'], stable_abi=True"
        )
        text = f"import tfop; print(tfop.load('linked/op.cc', {options}).constant7().numpy())"
        return int(call(newest, text, cwd=work, env={"TFOP_CACHE": tmp_path / "cache"}).stdout)

    archive(1)
    assert load() == 11
    archive(2)
    assert load() == 12
    write(work, {"first/number.h": number.format(20)})
    assert load() == 22
    write(tmp_path, {"cc": '#!/bin/sh\nexec gcc -DMORE=100 "$@"'})
    tfop("configure", "--compiler", tmp_path / "cc", cwd=tmp_path)
    assert load() == 122


@pytest.mark.matrix
def test_what_load_s_cache_depends_on(tmp_path, newest):
    write(
        tmp_path,
        {"op.cc": OP + KERNEL, "second/number.h": "#ifndef NUMBER\n#define NUMBER 1\n#endif"},
    )
    options = {"cwd": tmp_path, "env": {"TFOP_CACHE": tmp_path / "cache"}}

    def loaded(arguments=""):
        text = script(f"print(load({arguments}).constant7().numpy(), len(builds))")
        return call(newest, text, **options).stdout.split()

    assert loaded() == ["1", "1"]
    (tmp_path / "op.cc").touch()
    assert loaded() == ["1", "0"]
    replace(tmp_path / "second/number.h", "1", "3")
    assert loaded() == ["3", "1"]
    assert loaded("defines=['NUMBER=4']") == ["4", "1"]
    for library in (tmp_path / "cache").glob("ops-loaded/*/*.so"):
        library.write_bytes(b"damaged")
    assert loaded() == ["3", "1"]
    inline = (OP + KERNEL).replace('#include "number.h"', "#define NUMBER 5")
    text = f"import tfop; print(tfop.load_inline({inline!r}).constant7().numpy())"
    assert call(newest, text, **options).stdout == "5\n"


@pytest.mark.matrix
@pytest.mark.parametrize("flag", ["--hermetic", "--no-hermetic"])
def test_openmp_links_and_deprecated_names_print_no_warning(tmp_path, newest, flag):
    number = '(errors::InvalidArgument("old").ok() ? 0 : omp_get_max_threads())'
    write(
        tmp_path, {"op.cc": KERNEL + OP, "number.h": f"#include <omp.h>\n#define NUMBER {number}"}
    )
    options = [flag, "--copt=-fopenmp", "--linkopt=-fopenmp", "--copt=-Wall", "--python", newest]
    assert "warning" not in tfop("build", "op.cc", *options, cwd=tmp_path).stderr
    result = call(newest, CALL.format(str(tmp_path / "op.so")), env={"OMP_NUM_THREADS": 5})
    assert result.stdout == "5\n"


KNOBS = {
    "protos/knobs.proto": 'syntax = "proto3"; import "tensorflow/core/framework/types.proto";\n'
    "message Knobs { tensorflow.DataType type = 1; }",
    "op.cc": '#include "knobs.pb.h"\n#include "tensorflow/core/framework/op.h"\n'
    'int Size() { return Knobs().ByteSizeLong(); }\nREGISTER_OP(MY_OP).Output("y: float");\n',
}


def test_a_proto_is_a_source(tmp_path, oldest):
    build = ["build", "op.cc", '-DMY_OP="Probe"', "--python", oldest, "--fetch=protoc"]
    build += ["--copt=-O0", "--copt=-DTFOP_NO_PCH"]
    message = tfop(*build, cwd=write(tmp_path, KNOBS), code=1).stderr
    assert message.endswith("fix: Name knobs.proto as a source too.\n")
    assert "Probe" in tfop(*build, "protos/knobs.proto", cwd=tmp_path).stdout


@pytest.mark.matrix
def test_load_takes_a_proto_once(tmp_path, newest):
    script = """import tfop
for name in ("First", "Second"):
    tfop.load(["op.cc", "protos/knobs.proto"], defines=[f'MY_OP="{name}"'], hermetic=True)
    print(name)
"""
    result = run(newest, "-c", script, cwd=write(tmp_path, KNOBS), code=1)
    assert result.stdout == "First\n" and "another library with protos/knobs.proto" in result.stderr


@pytest.mark.matrix
def test_a_library_of_the_toolkit_is_fetched_on_request(tmp_path, newest):
    source = (ROOT / "tests/fixtures/old_code/cublas.cc").read_text()
    source += "int Version() { int major; return cublasGetProperty(MAJOR_VERSION, &major); }\n"
    build = ["build", "op.cc", "--hermetic", "--cuda", "--cuda-archs=8.0", "--python", newest]
    message = tfop(*build, cwd=write(tmp_path, {"op.cc": source}), code=1).stderr
    assert "-lcublas" in message.rpartition("fix: ")[2]
    assert "Probe" in tfop(*build, "-lcublas", cwd=tmp_path).stdout
