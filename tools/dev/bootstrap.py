"""Makes .venv, with tfop, TensorFlow and bin/bazel. Usage: bootstrap.py TENSORFLOW_REQUIREMENT"""

from __future__ import annotations

import shlex
import subprocess
import sys
import venv

import provide


def main(tensorflow: str) -> None:
    folder = provide.ROOT / ".venv"
    python = str(folder / "bin/python")
    if not (folder / "bin/pip").exists():
        venv.create(folder, symlinks=True, with_pip=True)
    subprocess.check_call([python, "-m", "pip", "install", "--quiet", "uv"])
    install = [python, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
    subprocess.check_call([*install, "--editable", f"{provide.ROOT}[dev]", tensorflow])
    bazel = provide.bazel(avoid=folder / "bin")
    provide.write_script(folder / "bin/bazel", f'exec {shlex.quote(str(bazel))} "$@"')


if __name__ == "__main__":
    main(sys.argv[1])
