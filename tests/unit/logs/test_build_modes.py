"""A compile that fails because of the stable ABI, another platform or Bazel's sandbox."""

import recorded
from tfop.cc_wrapper import messages
from tfop.logs import causes

UNKNOWN = "a.cc:1:2: error: use of undeclared identifier '{}'\n"
ABSENT = "a.cc:1:2: fatal error: '{}' file not found\n"


def explain(output, target=None):
    return causes.explain(output, target, "bazel").findings[0]


def test_all_that_a_stable_source_lacks_is_one_finding():
    output = messages.describe_missing_include("a.cc:3:1", "ScalarShape", "fns.h")
    output += (
        "a.cc:4:1: error: 'f' is unavailable: stable_abi has no datasets. Turn stable_abi off.\n"
    )
    output += UNKNOWN.format("Absent") + ABSENT.format("tensorflow/gone.h")
    found = explain(messages.add_stable_notes(output, ["tensorflow/empty.h"]))
    for words in ("`ScalarShape`", "no datasets", "`Absent`", "no tensorflow/gone.h", "empty.h"):
        assert words in found.cause
    assert 'In a.cc, add #include "fns.h".' in found.fix
    assert found.fix.count("--keep_going") == 1


def test_the_stable_abi_is_not_blamed_for_a_plain_mistake():
    output = "a.cc:1:2: error: expected ';' after expression\n"
    assert messages.add_stable_notes(output, []) == output
    assert not causes.explain(messages.add_stable_notes(output, ["a.h"]), None, "bazel").findings
    assert not causes.explain(UNKNOWN.format("Absent"), None, "bazel").findings


def test_code_for_another_platform_is_not_called_misspelt():
    def explain_for_macos(output):
        return explain(messages.add_stable_notes(output, []), recorded.tensorflow("macos-arm64"))

    assert "instructions" in explain_for_macos(UNKNOWN.format("__builtin_ia32_crc32qi")).cause
    assert "macos-arm64 does not have it" in explain_for_macos(ABSENT.format("sys/epoll.h")).cause
    assert "macos-arm64 lacks those names" in explain_for_macos(UNKNOWN.format("gettid")).cause


def test_a_header_that_the_sandbox_hides_is_named(tmp_path, monkeypatch):
    for name in ("a.cc", "cuda_utils.h"):
        (tmp_path / name).touch()
    (tmp_path / "sandbox").mkdir()
    (tmp_path / "sandbox/a.cc").symlink_to(tmp_path / "a.cc")
    monkeypatch.chdir(tmp_path / "sandbox")
    output = ABSENT.format("cuda_utils.h")
    found = explain(output + messages.note_hidden_header(output))
    assert found.cause.startswith(f"{tmp_path}/cuda_utils.h exists") and "`srcs`" in found.fix
    stable = messages.add_stable_notes(output + messages.note_hidden_header(output), [])
    assert explain(stable, recorded.tensorflow("macos-arm64")).cause == found.cause
