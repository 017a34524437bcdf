"""The packager, which sees all of a wheel's libraries and Python at once."""

import re

import pytest

import helpers
import testbed
from helpers import run, write

pytestmark = pytest.mark.shipping

OPS = '#include "tensorflow/core/framework/op.h"\n'
KERNEL = """#include "tensorflow/core/framework/op_kernel.h"
namespace {
struct Kernel : tensorflow::OpKernel {
  using OpKernel::OpKernel;
  void Compute(tensorflow::OpKernelContext*) override {}
};
}
"""
LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
FILES = {
    "op.cc": OPS + 'REGISTER_OP("Probe").Input("x: float");',
    "kernel.cc": KERNEL + 'REGISTER_KERNEL_BUILDER(Name("Probe").Device("CPU"), Kernel);',
    "odd.cc": KERNEL
    + 'REGISTER_KERNEL_BUILDER(Name("Probe").Device("CPU").TypeConstraint<float>("T"), Kernel);',
    "plain.cc": "int plain;",
    "gpu.cu.cc": "",
    "pointer.so": LFS,
    "mac.so": b"\xcf\xfa\xed\xfe" + bytes(100),
    "weights.bin": LFS,
    "notes.so.txt": "not a library",
    "table.so": "nor is this",
    "syntax/unused.py": "print 'never imported'",
    "inner/unused.py": "import os\nimport pip",
    "misspelt/unused.py": "from . import absent_name",
    "script/train.py": "import json\nraise SystemExit(json.dumps(1))\nimport pip",
    "script/train_test.py": "import pip",
    "optional/plots.py": "import plotter",
    "excused/plots.py": "import plotter\nprint()\nimport toolz",
    "renamed/plots.py": "import drawing",
    "layered/pretty.py": "import pip",
    "guarded/table.json": "{}",
    ".gitignore": "local_settings.py\n_tfop_*\n",
    "private/local_settings.py": "",
    "private/_tfop_loader.pyi": '"""tfop made this."""',
}
LIBRARIES = {
    "op": 'deps = [":op_code"], allow_empty = True',
    "op_again": 'deps = [":op_code"]',
    "kernel": 'deps = [":kernel_code"]',
    "kernel_again": 'deps = [":kernel_code"]',
    "odd": 'srcs = ["odd.cc"]',
    "empty": 'srcs = ["plain.cc"]',
    "allowed": 'srcs = ["plain.cc"], allow_empty = True',
    "gpu": 'srcs = ["plain.cc"], cuda_srcs = ["gpu.cu.cc"]',
    "selected": 'srcs = if_cuda(["plain.cc"])',
    "unchecked": 'deps = [":op_code"], check_symbols = False',
}
RULES = """
load("@local_config_cuda//cuda:build_defs.bzl", "if_cuda")
load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_wheel")
[
    cc_library(
        name = name + "_code",
        srcs = [name + ".cc"],
        deps = ["@local_config_tf//:tf_header_lib"],
        alwayslink = True,
    )
    for name in ["op", "kernel"]
]
cc_binary(
    name = "libhelper.so",
    srcs = ["plain.cc"],
    deps = ["@local_config_tf//:libtensorflow_framework"],
    linkopts = ["-Wl,--no-as-needed"],
    linkshared = True,
)
"""
# Name to its `ops`, its `data`, and its package's __init__.py. Each has an unpacked util.py.
PACKAGES = {
    "sound": (
        "op kernel allowed gpu selected unchecked",
        ["libhelper.so", "empty", "notes.so.txt", "table.so"],
        "",
    ),
    "two_ops": ("op op_again", [], ""),
    "no_kernel": ("op_again", [], ""),
    "orphan": ("kernel", [], ""),
    "two_kernels": ("op kernel kernel_again", [], ""),
    "mismatch": ("op odd", [], ""),
    "nothing": ("op empty", [], ""),
    "lfs": ("op pointer.so", [], ""),
    "macos": ("op mac.so", [], ""),
    "lfs_data": ("op", ["weights.bin"], ""),
    "unpacked": ("op", [], "from . import util"),
    "lazy": ("op", [], "def f():\n    from lazy.util import g"),
    "behind": ("op", [], "import absent_thing\nfrom .util import g"),
    "undeclared": ("op", [], "import other_thing"),
    "declared": ("op", [], "import absent_thing"),
    "broken": ("op", [], "1 / 0"),
    "by_name": ("op", [], "import importlib\nimportlib.import_module('pip._internal')"),
    "alike": ("op", [], "import thing"),
    "of_tensorflow": ("op_again kernel", [], "import numpy, google.protobuf, json"),
    "guarded": ("kernel", [], "try:\n    import pip\nexcept ImportError:\n    pip = None"),
    "syntax": ("op", ["syntax/unused.py"], ""),
    "inner": ("op", ["inner/unused.py"], ""),
    "misspelt": ("op", ["misspelt/unused.py"], ""),
    "script": ("kernel", ["script/train.py", "script/train_test.py"], ""),
    "optional": ("op", ["optional/plots.py"], ""),
    "excused": ("op", ["excused/plots.py"], ""),
    "renamed": ("op", ["renamed/plots.py"], ""),
    "layered": ("op", ["layered/pretty.py"], ""),
    "private": ("op", ["private/local_settings.py", "private/_tfop_loader.pyi"], ""),
    "eager": ("op", [], "import pip"),
    "no_data": ("op", [], "open(__path__[0] + '/table.json')"),
    "older": ("op", [], "from pip import __version__"),
    "impossible": ("op", [], ""),
    "foreign": ("op", ["@bazel_tools//tools/test:test-setup.sh"], ""),
}
# Each load of a wheel imports TensorFlow, so packages that one load can judge share a wheel. Every
# other package has a wheel of its own name.
SHARED_WHEELS = {
    "top_level": "undeclared declared alike broken by_name eager no_data syntax",
    "below": "inner misspelt",
    "survivors": "of_tensorflow guarded script",  # Its op and its kernel lie in two libraries.
    "fetching": "declared alike",
    "extras": "optional layered",
}
REQUIREMENTS = {
    "top_level": 'dependencies = ["absent-thing"]\noptional-dependencies = {more = ["pip"]}',
    "fetching": 'dependencies = ["absent-thing"]',
    "extras": '[project.optional-dependencies]\nplots = ["plotter"]\n'
    'all = ["extras[more]"]\nmore = ["pip"]',
    "excused": 'optional-dependencies = {plots = ["plotter"]}',
    "renamed": 'optional-dependencies = {plots = ["plotter"]}',
    "older": 'dependencies = ["pip<2"]',
    "impossible": 'dependencies = ["gast>9"]',
}


@pytest.fixture(autouse=True)
def index(tmp_path_factory, monkeypatch):
    """The only place from which a requirement can be fetched."""
    folder = tmp_path_factory.mktemp("index")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("UV_OFFLINE", "1")
    return folder


def declare_wheel(name, packages):
    srcs = [f"{package}/__init__.py" for package in packages]
    ops = list(dict.fromkeys(op for package in packages for op in PACKAGES[package][0].split()))
    data = [file for package in packages for file in PACKAGES[package][1]]
    return [
        f'op_py_library(name = "{name}_py", srcs = {srcs}, ops = {ops}, data = {data})',
        f'op_wheel(name = "{name}_wheel", pyproject = "{name}.toml", deps = ["{name}_py"])',
    ]


@pytest.fixture(scope="module")
def space(tmp_path_factory, oldest):
    """It is built with the oldest Bazel, which no other test of `make test` builds ops with."""
    root = write(tmp_path_factory.mktemp("packager"), FILES)
    rules = [f'custom_op_library(name = "{name}", {rest})' for name, rest in LIBRARIES.items()]
    for name, (_, _, index) in PACKAGES.items():
        write(root, {f"{name}/__init__.py": index, f"{name}/util.py": ""})
    sharing = " ".join(SHARED_WHEELS.values()).split()
    wheels = SHARED_WHEELS | {name: name for name in PACKAGES if name not in sharing}
    for name, packages in wheels.items():
        project = f'[project]\nname = "{name}"\nversion = "1"\n{REQUIREMENTS.get(name, "")}\n'
        write(root, {f"{name}.toml": project})
        rules += declare_wheel(name, packages.split())
    write(root, {"BUILD": RULES + "\n".join(rules)})
    with helpers.workspace(root, testbed.BAZELS[0], cache=False) as space:
        space.configure(oldest, "--hermetic")
        space.bazel("build", "//...")
        yield space


def refuse(space, name, folder):
    message = run(space.root / f"bazel-bin/{name}_wheel", folder, "--no-repair", code=1).stderr
    assert not list(folder.iterdir())
    return message


def list_failed_imports(message):
    """Returns the finding for each module that does not import, with its code and its fix."""
    findings = re.split(r"(?m)^(?=\[[a-z-]+\] )", message)[1:]
    return {re.search(r"`import (\S+)` fails", finding)[1]: finding for finding in findings}


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("no_kernel", ["[op-without-kernel]", "Probe", "alwayslink", "allow_empty"]),
        ("two_ops", ["[op-registered-twice]", "op.so and op_again.so", "Probe"]),
        ("orphan", ["[kernel-without-op]", "kernel.so", "Probe (CPU)"]),
        ("two_kernels", ["[kernel-registered-twice]", "kernel_again.so", "kernel.so"]),
        ("mismatch", ["[kernel-mismatch]", "odd.so", "Probe (CPU): T"]),
        ("nothing", ["[registers-nothing]", "empty.so", "allow_empty"]),
        ("lfs", ["pointer.so is a Git LFS pointer", "git lfs pull"]),
        ("macos", ["mac.so is a macOS library"]),
        ("lfs_data", ["weights.bin is a Git LFS pointer"]),
        ("unpacked", ["[module-not-packed]", "unpacked.util"]),
        ("lazy", ["[module-not-packed]", "lazy.util"]),
        ("behind", ["[module-not-packed]", "behind.util"]),
        ("excused", ["`import excused.plots` fails. It needs toolz"]),
        ("impossible", ["requires gast>9", "TensorFlow requires gast==0.2.2"]),
        ("foreign", ["@bazel_tools/tools/test/test-setup.sh is a file of another repository"]),
    ],
)
def test_refused_by_name(space, tmp_path, name, texts):
    message = refuse(space, name, tmp_path)
    assert [text for text in texts if text not in message] == [], message
    assert message.count("fix: ") == 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "top_level",
            {
                "undeclared": ["[module-not-packed]", "other_thing", "`dependencies`"],
                "declared": ["It needs absent_thing", "If absent-thing has it, install that"],
                "alike": ["[module-not-packed]", "It needs thing"],
                "broken": ["[import-failed]", "ZeroDivisionError"],
                "by_name": ["[module-not-packed]", "It needs pip"],
                "eager": ["[module-not-packed]", "It needs pip"],
                "no_data": ["table.json", "`data`"],
                "syntax.unused": ["[import-failed]", "SyntaxError"],
            },
        ),
        (
            "below",
            {
                "inner.unused": ["[module-not-packed]", "It needs pip", "`dependencies`"],
                "misspelt.unused": ["[import-failed]", "absent_name"],
            },
        ),
    ],
)
def test_each_import_that_fails_gets_its_cause_and_fix(space, tmp_path, name, expected):
    failures = list_failed_imports(refuse(space, name, tmp_path))
    assert failures.keys() == expected.keys()
    for module, finding in failures.items():
        assert [text for text in expected[module] if text not in finding] == [], finding
        assert finding.count("fix: ") == 1


def test_what_is_sound_is_packed_and_passes_the_doctor(space, tmp_path, oldest):
    wheel = space.pack(tmp_path, target="sound_wheel")
    assert "op.so: Probe (no kernel)" in space.packed and "kernel.so: Probe (CPU)" in space.packed
    assert "unchecked.so: not checked" in space.packed
    assert {"libhelper.so", "table.so", "selected.so"} <= set(helpers.wheel_files(wheel))
    assert helpers.findings(helpers.doctor(oldest, wheel, code=0)) == {}


def test_imports_that_every_install_survives_are_sound(space, tmp_path):
    assert space.pack(tmp_path, "--no-repair", target="survivors_wheel").is_file()


def test_an_absent_requirement_is_fetched_and_excuses_only_its_own_modules(
    space, tmp_path, index, oldest
):
    helpers.make_wheel(index, {"absent_thing.py": ""}, "numpy", "absent_thing")
    refusal = refuse(space, "fetching", tmp_path)
    assert list(list_failed_imports(refusal)) == ["alike"]
    assert "It needs thing" in refusal and "absent-thing has it" not in refusal
    helpers.call(oldest, "import absent_thing", code=1)


def test_only_a_module_for_an_absent_extra_is_named_as_unchecked(space, tmp_path):
    space.pack(tmp_path, "--no-repair", target="extras_wheel")
    assert space.packed.count("not checked") == 1
    assert "optional.plots: not checked. It needs plotter" in space.packed


def test_an_extra_is_fetched_for_a_module_that_needs_it(space, tmp_path, index):
    pack = [space.root / "bazel-bin/renamed_wheel", tmp_path, "--no-repair"]
    helpers.make_wheel(index, {"drawing.py": ""}, "tensorflow", "plotter")
    assert "not checked" not in run(*pack).text


def test_an_ignored_file_is_refused_and_the_stub_of_develop_is_dropped(space, tmp_path):
    pack = [space.root / "bazel-bin/private_wheel", tmp_path, "--no-repair", "--no-verify"]
    assert "would publish private/local_settings.py, which" in run(*pack, code=1).stderr
    allowing = write(space.root, {"pyproject.toml": '[tool.tfop]\nallow-ignored = ["*/local_*"]'})
    space.pack(tmp_path, *pack[2:], target="private_wheel")
    (allowing / "pyproject.toml").unlink()
    files = helpers.wheel_files(next(tmp_path.glob("*.whl")))
    assert "private/local_settings.py" in files and "private/_tfop_loader.pyi" not in files


def test_a_requirement_is_verified_in_a_version_that_fits(space, tmp_path, index):
    helpers.make_wheel(index, {"pip/__init__.py": ""}, "numpy", "pip", "1.0")
    pack = [space.root / "bazel-bin/older_wheel", tmp_path, "--no-repair"]
    assert "cannot import name '__version__'" in run(*pack, code=1).stderr


def test_a_module_that_is_left_out_is_named(space, tmp_path):
    pack = [space.root / "bazel-bin/survivors_wheel", tmp_path, "--no-repair", "--no-verify"]
    assert "The wheel leaves out guarded/table.json, guarded/util.py" in run(*pack).stderr


@pytest.mark.matrix
def test_a_library_of_xla_kernels_alone(tmp_path):
    files = {
        "BUILD": """
load("@tfop//:defs.bzl", "custom_op_library", "op_py_library", "op_wheel")
custom_op_library(name = "xla", srcs = ["xla.cc"], deps = ["@local_config_tf//:libtensorflow_cc"])
op_py_library(name = "package", ops = ["xla"])
op_wheel(name = "build_pip_pkg", pyproject = "pyproject.toml", deps = ["package"])
""",
        "pyproject.toml": '[project]\nname = "xla"\nversion = "1"\n',
        "xla.cc": """#include "tensorflow/compiler/tf2xla/xla_op_kernel.h"
#include "tensorflow/compiler/tf2xla/xla_op_registry.h"
namespace tensorflow {
struct Kernel : XlaOpKernel {
  using XlaOpKernel::XlaOpKernel;
  void Compile(XlaOpKernelContext*) override {}
};
REGISTER_XLA_OP(Name("Fact"), Kernel);
}
""",
    }
    with helpers.warm_workspace(files) as space:
        space.configure(testbed.tensorflow("2.16"))
        space.bazel("build", "build_pip_pkg")
        space.pack(tmp_path / "out")
    assert "xla.so: XLA kernels" in space.packed
