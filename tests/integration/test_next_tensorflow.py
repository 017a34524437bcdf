"""A TensorFlow that tfop has never seen: the newest one, with another version, folders and options.

test_nightly.py tries the real next one, which may change by the day.
"""

import json

import pytest

import helpers
from helpers import call, refused, run, tfop, write

pytestmark = pytest.mark.releases

# It needs TensorFlow's new options, and a header from a renamed folder.
OP = """#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/platform/fingerprint.h"
#if !defined(__CHAR_UNSIGNED__) || TF_LATER != 7 || __has_include("config.h")
#error "The options or the include path are wrong."
#endif
#include "later.h"
REGISTER_OP("Later").Attr(LATER_ATTRIBUTE).Output("y: float");
"""
BUILD = """load("@tfop//:defs.bzl", "custom_op_library")
custom_op_library(name = "op.so", srcs = ["op.cc"])
custom_op_library(name = "stable.so", srcs = ["stable.cc"], stable_abi = True)
"""
STABLE = """#include "tensorflow/core/framework/op.h"
REGISTER_OP("Stable").Output("y: float");
"""
SYSCONFIG = """
_compile_flags, _link_flags = get_compile_flags, get_link_flags
def get_compile_flags(): return _compile_flags() + {compiling!r}
def get_link_flags(): return _link_flags() + {linking!r}
"""


def make_later(folder, newest, compiling, linking=()):
    """Returns an environment whose TensorFlow 2.40 reports these options besides the real ones."""
    python = helpers.overlay(folder, newest)
    site, source = helpers.site_of(python), helpers.site_of(newest) / "tensorflow"
    run("cp", "-Rs", source, site)
    for index, library in enumerate(sorted(site.glob("tensorflow/include/external/*"))):
        library.rename(library.with_name(f"later++{index}"))
    name = "python/platform/sysconfig.py"
    (site / "tensorflow" / name).unlink()
    more = SYSCONFIG.format(compiling=compiling, linking=list(linking))
    files = {
        f"tensorflow/{name}": (source / name).read_text() + more,
        "tensorflow-2.40.0.dist-info/METADATA": "Name: tensorflow\nVersion: 2.40.0\n",
        "tensorflow-2.40.0.dist-info/RECORD": "tensorflow/__init__.py,,\n",
    }
    write(site, files)
    return python


def test_tfop_builds_for_it_with_no_change(tmp_path, newest):
    headers = write(tmp_path / "more", {"later.h": '#define LATER_ATTRIBUTE "later: int = 7"\n'})
    compiling = ["-funsigned-char", "-D", "TF_LATER=7", f"-I{headers}"]
    python = make_later(tmp_path / "env", newest, compiling, ["-Wl,-z,nodelete"])
    files = {"BUILD": BUILD, "op.cc": OP}
    with helpers.warm_workspace(files) as space:
        space.env["TFOP_CACHE"] = tmp_path / "cache"  # It has no proof from an earlier run.
        first, second = (space.configure(python).text for _ in range(2))
        assert "tries a tiny op" in first and "tries a tiny op" not in second
        assert "-funsigned-char -Wl,-z,nodelete, as TensorFlow asks" in second
        space.bazel("build", "-c", "fastbuild", "--copt=-DTFOP_NO_PCH", "//:op.so")
        library = space.root / "bazel-bin/op.so"
        assert "NODELETE" in run("readelf", "-d", library).stdout
        loading = f"import tensorflow as tf; print(tf.load_op_library('{library}').later.__doc__)"
        assert "Defaults to `7`" in call(python, loading).stdout
        flags = space.tfop("flags", "--python", python).stdout.split()
    assert {"-funsigned-char", "-DTF_LATER=7", str(headers), "-Wl,-z,nodelete"} <= set(flags)


def test_a_known_release_is_neither_imported_nor_tried(tmp_path):
    python = helpers.fake_tensorflow(tmp_path / "env", "2.22.0")  # Importing it would fail.
    answer = tfop(
        "configure", "--json", "--python", python, cwd=write(tmp_path / "ops", {"BUILD": ""})
    )
    assert json.loads(answer.stdout)["tensorflow"]["cxx_library"] == "libstdc++"


@pytest.mark.matrix
def test_where_only_the_cxx_api_fails_stable_ops_still_build(tmp_path, newest):
    python = make_later(tmp_path / "env", newest, ["-fno-such-option"])
    files = {"BUILD": BUILD, "op.cc": STABLE, "stable.cc": STABLE}
    with helpers.warm_workspace(files) as space:
        warning = space.configure(python).stderr
        error = space.bazel("build", "//:op.so", code=1).stderr
        space.bazel("build", "//:stable.so")
    for message in (warning, error):
        assert "2.40.0 is newer than this tfop" in message and "-fno-such-option" in message


def test_a_failed_proof_shows_the_real_error(tmp_path, newest):
    python = make_later(tmp_path / "env", newest, ["-DTF_LATER=7"])
    # This compiler gives up at once on every source for that TensorFlow, also on a stable one.
    gcc = '#!/bin/sh\ncase "$*" in *TF_LATER*) set -- -include later.h "$@" ;; esac\nexec gcc "$@"'
    root = write(tmp_path / "ops", {"BUILD": "", "gcc": gcc})
    message = tfop("configure", "--python", python, "--compiler=./gcc", cwd=root, code=1).stderr
    assert "error: TensorFlow 2.40.0 is newer than this tfop" in message
    assert "later.h: No such file" in message and "--tensorflow 2.22" in message
    assert not (root / ".tfop").exists()


def test_an_op_that_was_compiled_with_libcxx_is_named_as_that(tmp_path, newest):
    symbol = "_ZN10tensorflow12OpDefBuilderC1ENSt3__112basic_stringIcNS1_11char_traitsIcEENS1_9allocatorIcEEEE"  # noqa: E501
    source = f'void Build() __asm__("{symbol}"); void Call() {{ Build(); }}'
    library = helpers.shared_library(tmp_path / "op.so", source)
    for report in (
        helpers.doctor(newest, library),
        helpers.doctor(newest, "-", stdin=f"NotFoundError: ./op.so: undefined symbol: {symbol}"),
    ):
        (finding,) = helpers.findings(report).values()
        assert finding["code"] == "cxx-library" and "-stdlib=libc++" in finding["fix"]


def test_a_prebuilt_archive_with_libcxx_is_named_as_that(tmp_path, oldest):
    symbol = "_Z5GreetNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEE"
    source = f'void Greet() __asm__("{symbol}"); void Greet() {{}}'
    run("g++", "-fPIC", "-c", "-xc++", "-", "-o", tmp_path / "greet.o", stdin=source)
    run("ar", "rc", "libgreet.a", "greet.o", cwd=tmp_path)
    write(
        tmp_path, {"op.cc": '#include <string>\nvoid Greet(std::string); void F() { Greet(""); }'}
    )
    words = ["op.cc", "libgreet.a", "-o", "op.so", "--copt=-DTFOP_NO_PCH", "--python", oldest]
    message = refused("build", *words, cwd=tmp_path)
    assert "[cxx-library] libgreet.a was compiled with libc++" in message
