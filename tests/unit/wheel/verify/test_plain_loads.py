"""A package that loads a stable library without the loader that its shape functions need."""

import pytest

from helpers import shared_library, write
from tfop.binary.contents import scan
from tfop.wheel.verify import imports

NOTE = '__asm__(".ident \\"tfop-stable-note:needs-loader\\"");'
PLAIN = "import tensorflow as tf\ntf.load_op_library(path)"


@pytest.mark.parametrize(
    ("source", "files", "places"),
    [
        (NOTE, {"p/a.py": PLAIN}, ["p/a.py:2"]),
        ("", {"p/a.py": PLAIN}, []),
        (NOTE, {"p/a.py": "import tfop\ntfop.load_op_library(path)"}, []),
        (NOTE, {"p/a.py": PLAIN, "p/b.py": "from ._tfop_loader import load\nload('op.so')"}, []),
        (NOTE, {"p/a.py": "import _tfop_loader\ntf.load_op_library('op.so')"}, ["p/a.py:2"]),
        (NOTE, {"p/_tfop_loader.py": PLAIN}, []),
    ],
)
def test_only_a_plain_load_of_a_library_that_needs_more_is_named(tmp_path, source, files, places):
    shared_library(write(tmp_path, files) / "p/op.so", source)
    findings = imports.check_plain_loads(scan(tmp_path))
    assert [place for finding in findings for place in finding.examples] == places
