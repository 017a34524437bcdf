"""Follows a page of the manual as a reader would, in one shell.

- In a `console` block, each line after `$ ` is a command, which must succeed unless it ends in
  `# This fails.` The lines below it must be among what it prints, in that order. There, `...`
  stands for any text.
- A block whose first line is a comment with a path is that file's new content.
- A `diff` block with such a line is an edit of that file.

Other blocks are not run.
"""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import helpers
import provide
from helpers import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FAILS = "# This fails."
_EDIT = """import pathlib, sys
path, old, new = pathlib.Path(sys.argv[1]), *sys.argv[2:]
assert path.read_text().count(old) == 1, f"{path} must have this once: {old}"
path.write_text(path.read_text().replace(old, new))"""


@dataclass
class Step:
    command: str
    shown: list[str] = field(default_factory=list)


def read_blocks(page):
    """Returns the language and the text of each block of code."""
    return re.findall(r"(?ms)^```(\S+)\n(.*?)^```", Path(ROOT, page).read_text())


def _read_session(text):
    steps = []
    for line in text.splitlines():
        if line.startswith("$ "):
            steps.append(Step(line[2:]))
        else:
            steps[-1].shown.append(line)
    return steps


def _format_edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] for line in lines if line[0] in " -")
    new = "".join(line[1:] for line in lines if line[0] in " +")
    return shlex.join(["python", "-I", "-S", "-c", _EDIT, path, old, new])


def list_steps(page):
    steps = []
    for language, text in read_blocks(page):
        named = re.match(r"(?s)(?:#|//) (\S+)\n(.*)", text)
        if language == "console":
            steps += _read_session(text)
        elif named and language == "diff":
            steps.append(Step(_format_edit(*named.groups())))
        elif named:
            # The comment stays out, so that the file's lines have the numbers that the page shows.
            steps.append(Step(f"printf %s {shlex.quote(named[2])} > {named[1]}"))
    return steps


def find_missing_line(shown, printed):
    """Returns the first of the lines on the page that the command did not print, or None."""
    remaining = iter(" ".join(line.split()) for line in printed.splitlines())
    for line in shown:
        parts = [" ".join(part.split()) for part in line.split("...")]
        pattern = ".*".join(map(re.escape, parts))
        # pytest pads its summary with "=" to the terminal's width.
        if not any(re.fullmatch(pattern, other.strip("= ")) for other in remaining):
            return line
    return None


def make_environment(folder, python, *programs):
    """Returns the variables of a shell with an active environment that has tfop, and Bazel."""
    scripts = helpers.overlay(folder, python).parent
    helpers.write(helpers.site_of(scripts / "python"), {"tfop.pth": f"{ROOT}/tools\n"})
    for name in ("pytest", "tfop"):
        start = f"import runpy; runpy.run_module({name!r}, run_name='__main__', alter_sys=True)"
        helpers.write(scripts, {name: f"#!{scripts}/python\n{start}\n"})
    bazel = helpers.caching_bazel()
    for program in map(Path, programs):
        provide.write_script(scripts / program.name, f'exec {program} "$@"')
    path = os.pathsep.join([str(scripts), str(bazel.parent), os.environ["PATH"]])
    return {"PATH": path, "VIRTUAL_ENV": folder, "TFOP_BAZEL": bazel}


def follow(page, folder, env):
    """Runs the page's steps in `folder`, and checks each exit code and each line that it shows."""
    steps, logs = list_steps(page), folder / "logs"
    assert steps
    logs.mkdir()
    script = ""
    for number, step in enumerate(steps):
        expected = "-ne" if step.command.endswith(FAILS) else "-eq"
        log = shlex.quote(str(logs / str(number)))
        script += f"{{ {step.command}\n}} > {log} 2>&1\n"
        script += f"[ $? {expected} 0 ] || {{ cat {log}; exit 1; }}\n"
    (logs / "steps.sh").write_text(script)
    with helpers.workspace(folder / "my_ops"):  # This stops the Bazel of the page's project.
        run("bash", "-u", logs / "steps.sh", cwd=folder, env=env)
    for number, step in enumerate(steps):
        printed = (logs / str(number)).read_text(errors="replace")
        missing = find_missing_line(step.shown, printed)
        assert missing is None, f"`{step.command}` did not print `{missing}`:\n{printed}"
