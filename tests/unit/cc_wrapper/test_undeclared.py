"""A compile finds TensorFlow's headers although they are not among its inputs."""

import os
import sys

import pytest

from helpers import ROOT, run, write
from tfop.cc_wrapper import header_archives, undeclared

START = (
    "import sys; sys.path.append(sys.argv.pop(1)); from cc_wrapper.undeclared import main;"
    "sys.exit(main(sys.argv[1:]))"
)
SHIPPED = {"tf/common.h": "int common;\n", "tf/rare.h": "int rare;\n"}
REPOSITORY = "external/local_config_tf"


def compile_text(root, text, repository=REPOSITORY, code=0, **env):
    """Compiles in `root`, and returns the object's symbols, or else the messages."""
    write(root, {"a.cc": text, "later/tf/rare.h": "int impostor;\n", "out/keep": ""})
    options = [f"{repository}/compat", f"{repository}/include", "later"]
    options = [word for folder in options for word in ("-isystem", folder)]
    options += ["-MD", "-MF", "out/a.d", "-c", "a.cc", "-o", "out/a.o"]
    command = [sys.executable, "-I", "-c", START, ROOT / "tools/tfop", "gcc", "g++", "", ""]
    result = run(*command, "c++17", "1", *options, cwd=root, env=env, code=code)
    return result.stderr if code else run("nm", "-j", root / "out/a.o").stdout.split()


@pytest.fixture
def worker(tmp_path):
    """The inputs of an action on a farm."""
    shipped = write(tmp_path / "shipped", SHIPPED)
    archives = tmp_path / "root" / REPOSITORY / undeclared.ARCHIVES
    archives.mkdir(parents=True)
    common, rare = ({f"shipped/0/{name}": str(shipped / name)} for name in SHIPPED)
    texts, links = {"compat/own.h": "int own;\n"}, {"include": "shipped/0"}
    header_archives.pack(str(archives), texts, links, common, rare, ["tf/rare.h"], {})
    return tmp_path / "root"


@pytest.mark.parametrize("repository", [REPOSITORY, "../local_config_tf"])
def test_a_sandbox_gets_the_installed_headers_under_their_usual_paths(tmp_path, repository):
    installed = write(tmp_path / "installed", {f"include/{n}": text for n, text in SHIPPED.items()})
    root = write(tmp_path / "sandbox/root", {f"{repository}/toolchain/cc": ""})
    assert compile_text(root, '#include "tf/rare.h"', repository, TFOP_REPOSITORY=installed) == [
        "rare"
    ]
    assert f" {repository}/include/tf/rare.h" in (root / "out/a.d").read_text()
    assert os.listdir(root / repository) == ["toolchain"]


def test_inputs_at_the_root_of_a_workers_disk_are_never_written_to(tmp_path, monkeypatch):
    monkeypatch.chdir("/")
    monkeypatch.setenv("TFOP_ACTION_FOLDER", "")
    repository = str(tmp_path.relative_to("/"))
    with undeclared._enter_mirror(repository):
        open(f"{repository}/unpacked.h", "w").close()
    assert os.listdir(tmp_path) == []


def test_the_common_headers_need_no_second_archive(worker):
    (worker / REPOSITORY / undeclared.ARCHIVES / header_archives.RARE).unlink()
    text = '#include "own.h"\n#include "tf/common.h"\n#if __has_include(<none.h>)\nint no;\n#endif'
    assert compile_text(worker, text) == ["common", "own"]


@pytest.mark.parametrize(
    "text",
    [
        '#include "tf/rare.h"',  # A later folder has one of that name.
        '#include "external/local_config_tf/include/tf/rare.h"',
        "#if __has_include(<tf/../tf/rare.h>)\nint rare;\n#endif",
        '#define NAME "external/local_config_tf/include/tf/rare.h"\n'
        "#if __has_include(NAME)\nint rare;\n#endif",
    ],
)
def test_a_rare_header_means_on_a_worker_what_it_means_here(worker, text):
    assert compile_text(worker, text) == ["rare"]


def test_an_error_is_told_once_and_not_blamed_on_a_rare_header(worker):
    text = '#include "external/local_config_tf/include/tf/rare.h"\nint x = oops;'
    messages = compile_text(worker, text, code=1)
    assert messages.count("was not declared") == 1 and "No such file" not in messages
