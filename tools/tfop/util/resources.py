"""Where the templates and rules are: in the installed package, or at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
ROOT = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent.parent
BAZEL_FILES = ROOT / "third_party" / "tf"
