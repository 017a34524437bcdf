"""What PyPI would refuse."""

import random
import zipfile

import pytest

from helpers import refused, tfop
from tfop.errors import TfopError
from tfop.release import pypi_rules

SOUND = """Metadata-Version: 2.1
Name: ops
Version: 1.0
Classifier: Programming Language :: C++
Requires-Dist: numpy>=1
Author-email: "Doe, J." <j.doe+ops@example.org>, b@example.org
Project-URL: The thirty-two letters of a name, https://example.org
"""


def make_wheel(folder, headers, platform="manylinux_2_24_x86_64"):
    path = folder / f"ops-1.0-py3-none-{platform}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("ops-1.0.dist-info/METADATA", headers)
    return path


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        (f"{SOUND}Classifier: Framework :: TensorFlo", "'Framework :: TensorFlo', which PyPI"),
        (f"{SOUND}Requires-Dist: x @ git+https://example.com/x ; extra == 'a'", "x by a URL"),
        (f"{SOUND}Summary: {'a' * 513}", "a summary of over"),
        (SOUND.replace("1.0", "1.0+debug"), "the local version"),
        (f"{SOUND}Requires-Python: three", "invalid metadata"),
        (SOUND.replace("a name,", "a label,"), "of over 32 characters"),
        (SOUND.replace("https://", ""), "the bad URL"),
        (SOUND.replace("b@example.org", "b@localhost"), "bad e-mail"),
        (f"{SOUND}Maintainer-email: b at example.org", "bad e-mail"),
        (f"{SOUND}Description-Content-Type: text/x-rst\n\nSee `nothing`_.", "Unknown target name"),
    ],
)
def test_metadata(tmp_path, headers, cause):
    with pytest.raises(TfopError) as refusal:
        pypi_rules.require_acceptable([make_wheel(tmp_path, headers)], 100)
    assert cause in refusal.value.cause


def test_any_address_gets_a_verdict():
    generator = random.Random(0)
    for _ in range(2000):
        address = "".join(generator.choices('ab.@<>"[]:;,()\\é ', k=generator.randrange(1, 9)))
        text = f"{SOUND}Maintainer-email: x{address}".encode()
        assert list(pypi_rules.list_metadata_refusals(text)) or {"@", "."} <= {*address}


def test_a_missing_twine_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pypi_rules, "find_spec", lambda name: None)
    with pytest.raises(TfopError, match="pip install twine"):
        pypi_rules.require_acceptable([make_wheel(tmp_path, SOUND)], 100)


def test_tags_and_sizes(tmp_path):
    assert "`linux` tag" in refused("check-upload", make_wheel(tmp_path, SOUND, "linux_x86_64"))
    wheel = make_wheel(tmp_path, SOUND)
    tfop("check-upload", wheel)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("large", bytes(100 << 20))
    assert "the limit is 100" in refused("check-upload", wheel)
    tfop("check-upload", wheel, "--size-limit=200")
    wheel.write_text("cut")
    assert "is not a wheel" in refused("check-upload", wheel)
