"""The catalogue and the code that names its entries agree."""

import ast
import re
import string

from helpers import ROOT
from tfop.catalogue import entries
from tfop.catalogue.findings import make_error, make_finding
from tfop.logs import patterns
from tfop.util import textfiles

NAMES = entries.list_names()
NODES = [
    node
    for path in (ROOT / "tools/tfop").rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
]


def list_fields(entry):
    templates = [entry.cause, entry.fix, entry.fix_in_bazel, entry.fix_without_bazel]
    templates += [entry.fix_in_bundle, entry.fix_in_cmake]
    parts = (part for template in templates for part in string.Formatter().parse(template))
    return {field.partition(".")[0] for _, field, _, _ in parts if field}


def test_every_case_has_a_code_a_cause_and_a_fix():
    for name in NAMES:
        entry = entries.look_up(name)
        assert entries.look_up(entry.code).summary and entry.fix, name
        assert entry.cause or name == entry.code, name


def test_every_case_that_the_code_names_exists():
    texts = {node.value for node in NODES if isinstance(node, ast.Constant)}
    cases = {text for text in map(str, texts) if "/" in text and text.partition("/")[0] in NAMES}
    assert "missing-library/driver" in cases and cases <= set(NAMES)


def test_a_call_gives_every_value_that_its_entry_needs():
    calls = [node for node in NODES if isinstance(node, ast.Call)]
    calls = [call for call in calls if ast.unparse(call.func) == "make_finding"]
    named = [call for call in calls if isinstance(call.args[0], ast.Constant)]
    named = [call for call in named if all(keyword.arg for keyword in call.keywords)]  # No **.
    assert len(named) > 10
    for call in named:
        needed = list_fields(entries.look_up(call.args[0].value))
        assert needed <= {keyword.arg for keyword in call.keywords}, ast.unparse(call)


def test_an_error_in_a_log_needs_only_its_name():
    for entry in entries.list_log_entries():
        assert list_fields(entry) <= {"name", "package"}, entry
        assert entry.fix or entry.look_up or not entry.code, entry


def test_the_examples_in_the_header_work_as_it_says(tmp_path):
    text = (ROOT / "tools/tfop/catalogue/causes.toml").read_text().partition("# ----")[0]
    (tmp_path / "examples.toml").write_text("\n".join(re.findall(r"(?m)^#   (.*)", text)))
    tables = textfiles.read_toml(tmp_path / "examples.toml")
    entry = entries.Entry(**tables["log"][0])
    (hit,) = patterns._find_hits(entry.example.encode().split(), " ", [entry])
    assert hit.names == ["elf_i386"]
    assert list_fields(entries.Entry(**tables["too-large"])) == {"library", "size"}


def test_the_fix_speaks_of_the_tool_that_builds():
    finding = make_finding("missing-library", ["libm{0}.so"], user="{op}.so")
    fixes = [make_error([finding], "", builder).fix for builder in ("bazel", "direct", "unknown")]
    assert "cc_import" in fixes[0] and "-L" in fixes[1] and "tfop repair" in fixes[2]
    assert "{op}.so" in finding.cause and "libm{0}.so" in str(finding)
