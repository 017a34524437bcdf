"""What happens around a command: signals, full disks, lost tools and upgrades."""

import os
import select
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

import helpers
import testbed
from helpers import refused, run, tfop, write
from tfop.errors import TfopError
from tfop.settings import Settings
from tfop.toolchain import foreign_tensorflow
from tfop.toolchain.selection import ToolFinder
from tfop.util import events
from tfop.workspace import bazel_runner, state

TFOP = [sys.executable, "-m", "tfop"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_file_and_no_compiler(tmp_path, oldest, number):
    os.mkfifo(tmp_path / "endless.h")  # The compiler reads it for as long as the test likes.
    write(tmp_path, {"op.cc": '#include "endless.h"\n'})
    (tmp_path / "tmp").mkdir()
    with (
        subprocess.Popen(
            [*TFOP, "build", "--python", oldest, "--copt=-DTFOP_NO_PCH", "op.cc"],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # In case of nohup.
        ) as build,
        open(tmp_path / "endless.h", "wb") as header,
    ):
        assert os.listdir(tmp_path / "tmp")
        build.send_signal(number)
        assert build.wait() == 128 + number
        watcher = select.poll()
        watcher.register(header, select.POLLERR)
        assert watcher.poll(60_000), "The compiler still reads."
    assert os.listdir(tmp_path / "tmp") == []


def test_a_signal_ends_bazel_too(tmp_path):
    bazel = f"""#!/bin/sh
yes | head -c 200000 >&2  # It is more than a pipe holds, so tfop is reading by now.
echo $$ >{tmp_path}/pid; kill -TERM $PPID; exec sleep 600
"""
    code = """
import pathlib
from tfop.util import signals
from tfop.workspace import bazel_runner
with signals.unwind():
    bazel_runner.run(pathlib.Path(), "build")
"""
    env = {"TFOP_BAZEL": write(tmp_path, {"bazel": bazel}) / "bazel"}
    assert "Terminated" in run(sys.executable, "-c", code, env=env, code=None).stderr
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_add_op_can_be_repeated_once_there_is_room(tmp_path, oldest):
    tfop("new", "p", "--op", "Scale", "--python", oldest, cwd=tmp_path)
    command, root = [*TFOP, "add-op", "Shift", "--python", oldest], tmp_path / "p"
    before = set(root.rglob("*"))
    log = run("sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *command, cwd=root, code=1).stderr
    assert "shift_op" in log and "fix: Free some space" in log
    assert set(root.rglob("*")) == before
    run(*command, cwd=root)


def test_bazel_cannot_make_its_folder(tmp_path, monkeypatch):
    root = write(tmp_path, {"MODULE.bazel": "", "file": ""})
    write(root, {".bazelrc": f"startup --output_user_root={root}/file/bazel\n"})
    with pytest.raises(TfopError, match=r"(?s)file/bazel.*fix: .*XDG_CACHE_HOME.*output_user_root"):
        bazel_runner.run(root, "info")
    full = "#!/bin/sh\necho 'ERROR: /out/op.o (No space left on device)' >&2; exit 1\n"
    monkeypatch.setenv("TFOP_BAZEL", str(write(root, {"bazel": full}) / "bazel"))
    with pytest.raises(TfopError, match=r"(?s)/out/op.o.*fix: Free some space"):
        bazel_runner.run(root, "build")


def test_a_remembered_compiler_that_is_gone(tmp_path, oldest):
    (tmp_path / "mycc").symlink_to(shutil.which("gcc"))
    root = write(tmp_path / "ops", {"op.cc": ""})
    tfop("configure", "--python", oldest, cwd=root, env={"CC": tmp_path / "mycc"})
    assert "gone" not in tfop("flags", "--cxx", cwd=root).stderr
    (tmp_path / "mycc").unlink()
    for command in (["flags", "--cxx"], ["build", "op.cc"]):
        message = refused(*command, cwd=root)
        assert f"remembered --compiler {tmp_path}/mycc, which is gone" in message
    assert "gone" not in tfop("configure", "--compiler=", cwd=root).stderr
    tfop("flags", "--cxx", cwd=root)


def test_an_upgrade_with_the_same_number(tmp_path, oldest):
    """Another commit's folder is refused, and only the actions that run tfop get new inputs."""
    older, root = tmp_path / "older", write(tmp_path / "ops", {"BUILD": ""})
    for folder in ("tools/tfop", "third_party/tf"):
        shutil.copytree(helpers.ROOT / folder, older / folder)
    for template in helpers.ROOT.glob("*.tmpl"):
        shutil.copy(template, older)
    helpers.append(older / "tools/tfop/check/linkage.py", "\n")
    tfop("configure", "--python", oldest, cwd=root, env={"PYTHONPATH": older / "tools"})
    with pytest.raises(TfopError, match="not written by this version"):
        state.load(root / ".tfop")
    before = state.read_tree(root / ".tfop/current")
    tfop("configure", cwd=root)
    after = state.read_tree(root / ".tfop/current")
    assert state.load(root / ".tfop").tensorflow.python == str(oldest)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {state.FILE, "local_config_tf/machine.sh", "local_config_tf/tfop"}


@pytest.mark.parametrize(
    ("target", "dropped"),
    [("linux-aarch64", "`-llater -I/more`"), ("windows-x86_64", "`-flater -llater -I/more`")],
)
def test_what_another_platform_does_not_get_is_named(monkeypatch, target, dropped):
    known = helpers.facts(testbed.OLDEST)
    options = {"compile_options": ["-flater"], "link_options": ["-llater"]}
    own = replace(known, is_known=False, more_include_dirs=["/more"], **options)
    system = "win32" if "windows" in target else "linux"
    monkeypatch.setattr(foreign_tensorflow, "fetch", lambda *_: replace(known, system=system))
    monkeypatch.setattr(ToolFinder, "find_own_tensorflow", lambda _: own)
    heard = []
    with events.send_to(heard.append):
        ToolFinder(Settings(target=target, hermetic=True)).find_tensorflow()
    assert [event.kind for event in heard] == ["warning"] and dropped in heard[0].text
