"""What git says of a project's files."""

import re

from helpers import ROOT, run, write
from tfop.develop import git_excludes
from tfop.project import git_files

FILES = {".gitignore": "*.log\n/dist/\n", "op.cc": "", "größe.log": ""}


def test_a_clone_lacks_what_git_ignores(tmp_path, monkeypatch):
    root = write(tmp_path / "project", FILES)
    assert "größe.log" in git_files.divide(root).cloned
    assert git_files.find_ignored(root, ["größe.log"]) == []

    for folder in (root, tmp_path / "hooked"):
        run("git", "init", "-q", folder)
    write(tmp_path, {"hooked/.git/info/exclude": "op.cc\n"})
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "hooked/.git"))  # As in another project's hook.
    cloned, ignored = git_files.divide(root)
    assert "op.cc" in cloned and "größe.log" not in cloned and ignored == {"größe.log"}
    assert git_files.find_ignored(root, ["op.cc", "größe.log", "dist/"]) == ["größe.log", "dist/"]


def test_a_file_is_excluded_once_whatever_its_name(tmp_path):
    root = write(tmp_path, {"a [b]*.pyi": "", "a b.pyi": ""})
    run("git", "init", "-q", root)
    for _ in range(2):
        git_excludes.add(root, [root / "a [b]*.pyi"])
    assert git_files.list_ignored(root) == {"a [b]*.pyi"}
    assert (root / ".git/info/exclude").read_text().count(".pyi") == 1


def test_only_this_module_runs_git():
    sources = (ROOT / "tools/tfop").rglob("*.py")
    running = [path.name for path in sources if re.search(r'[\[(]"git"', path.read_text())]
    assert running == ["git_files.py"]
