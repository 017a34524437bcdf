"""A wheel's version, read from a file."""

import pytest

from helpers import write
from tfop.errors import TfopError
from tfop.project import metadata

DYNAMIC = '[project]\nname = "a"\ndynamic = ["version"]\n'
NAMED = '[tool.tfop]\nversion-file = "a/v.py"\n'


def version(folder, table, text):
    write(folder, {"pyproject.toml": table, "a/v.py": text})
    return str(metadata.read(folder / "pyproject.toml").version)


@pytest.mark.parametrize(
    "text",
    [
        'raise SystemExit\n__version__ = "1.2.0rc1"\n',
        "\ufeff# __version__ = '0'\r\n__version__: str = '1.2.0-RC1'\r\nx = __version__\r\n",
        'VERSION = __version__ = "1.2.0rc1"'.encode("utf-16"),
        b"# Caf\xe9\n__version__ = '1.2.0rc1'",
        "1.2.0rc1\n",
    ],
)
def test_a_version_is_read_and_its_file_never_run(tmp_path, text):
    assert version(tmp_path, DYNAMIC + NAMED, text) == "1.2.0rc1"


@pytest.mark.parametrize(
    ("table", "text", "cause"),
    [
        (DYNAMIC + NAMED, '__version__ = ".".join("12")', "computes __version__"),
        (DYNAMIC + NAMED, '__version__ = "1"\nif x: __version__ += "rc1"', "computes __version__"),
        (DYNAMIC + NAMED, 'version = "1"', "sets no __version__"),
        (DYNAMIC + NAMED, '__version__ = "one"', "which is no version"),
        (DYNAMIC + NAMED, "__version__ = (", "not valid Python"),
        (DYNAMIC + NAMED.replace("v.py", "w.py"), "", "metadata_files"),
        (DYNAMIC + "[tool.tfop]\nversion-file = 1", "", "not text"),
        (DYNAMIC, "", "does not say where"),
        ('[project]\nname = "a"\nversion = "1"\n' + NAMED, "2", "not dynamic"),
    ],
)
def test_a_version_that_is_in_doubt_is_refused(tmp_path, table, text, cause):
    with pytest.raises(TfopError, match=cause):
        version(tmp_path, table, text)
