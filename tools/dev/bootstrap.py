"""Makes .venv, with tfop, TensorFlow and bin/bazel. Usage: bootstrap.py TENSORFLOW_REQUIREMENT"""

from __future__ import annotations

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def main(tensorflow: str) -> None:
    folder = ROOT / ".venv"
    python = str(folder / "bin/python")
    if not (folder / "bin/pip").exists():
        venv.create(folder, symlinks=True, with_pip=True)
    subprocess.check_call([python, "-m", "pip", "install", "--quiet", "uv"])
    install = [python, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
    subprocess.check_call([*install, "--editable", f"{ROOT}[dev,hermetic]", tensorflow])
    subprocess.check_call([python, str(ROOT / "tools/dev/provide.py")])


if __name__ == "__main__":
    main(sys.argv[1])
