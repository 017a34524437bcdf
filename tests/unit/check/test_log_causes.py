"""What the doctor makes of pasted errors."""

import random
import textwrap

import pytest

from tfop.check import catalogue, log_causes, log_patterns
from tfop.check.findings import make_error

KINDS = catalogue.list_log_entries()


def codes(text):
    return [finding.code for finding in log_causes.explain(text, None).findings]


def test_each_example_is_of_its_kind_alone_however_it_is_wrapped():
    chance = random.Random(1)
    for kind in KINDS:
        assert [hit.entry for hit in log_patterns.find(kind.example.replace("`", "'"))] == [kind]
        width = chance.randint(8, 60)
        wrapped = "\r\n".join(f"\x1b[31m{x}\x1b[0m" for x in textwrap.wrap(kind.example, width))
        assert codes(wrapped) == kind.code.split(), wrapped


def test_each_answer_is_complete_and_is_understood_when_pasted_back():
    for example in [kind.example for kind in KINDS if kind.code]:
        (found,) = log_causes.explain(example, None).findings
        assert "{name" not in str(found) and "{package}" not in str(found)
        as_printed = f"error: {make_error([found], 'It failed.')}"
        for pasted in (str(found), as_printed, as_printed.replace(" ", "\xa0")):
            assert list(map(str, log_causes.explain(pasted, None).findings)) == [str(found)]


@pytest.mark.parametrize(
    "log",
    [
        "(.text+0x20): undefined reference to `main'",
        "ld.lld: error: undefined symbol: main",
        '  "_main", referenced from:',
        "error LNK2019: unresolved external symbol main referenced in function invoke_main",
    ],
)
def test_a_missing_main_means_that_no_library_was_asked_for(log):
    (found,) = log_causes.explain(log, None).findings
    assert "-shared" in found.fix
    assert (
        "-shared" not in log_causes.explain(log.replace("main", "main_loop"), None).findings[0].fix
    )


def test_tfop_s_explanation_of_a_compiler_s_error_is_not_contradicted():
    cause = "absl/b.h exists, but no BUILD file gives it to this compile."
    log = f"a.h:1:1: fatal error: absl/b.h: No such file or directory\nerror: {cause}\nfix: Go on."
    (found,) = log_causes.explain(log, None).findings
    assert (found.code, found.cause, found.fix) == ("explained", cause, "Go on.")
    assert codes("error: a.so is no folder.\nfix: Go on.") == ["explained"]


def test_a_flood_of_different_errors_hides_no_other():
    flood = [f"undefined symbol: _Z7f{n:06}v\nld: cannot find -lx{n}" for n in range(5000)]
    flood += [f"12:00:{n} {KINDS[0].example}" for n in range(1000)]
    flood.insert(5500, "/opt/größe/_ops.so: cannot open shared object file: No such file")
    flood.insert(2500, "undefined symbol: _ZTIN10tensorflow8OpKernelE\nrecompile with -fPIC")
    wanted = {"undefined-symbol", "link-library", "tensorflow-not-linked", "not-pic"}
    found = {
        finding.code: finding for finding in log_causes.explain("\n".join(flood), None).findings
    }
    assert found.pop("op-file-absent").examples == ["/opt/größe/_ops.so"] and set(found) == wanted


def test_options_that_bazel_only_announces_are_no_cause():
    trap = "=tfop configured this workspace for Bazel 8 and this Bazel is older."
    common = f"  Inherited 'common' options: --incompatible_autoload_externally{trap}"
    startup = f"INFO: Reading 'startup' options from /p/.tfop/bazelrc: --host_jvm_profile{trap}"
    assert "stale-configuration" not in codes(f"{startup}\n{common}\n")
    assert codes(f"ERROR: --incompatible_autoload_externally{trap}") == ["stale-configuration"]
