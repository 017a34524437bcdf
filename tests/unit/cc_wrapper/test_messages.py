"""What the wrapper keeps of a compiler's output."""

from tfop.cc_wrapper import messages, stub_headers
from tfop.logs import causes


def test_a_flood_of_errors_keeps_its_start():
    kept = messages.shorten("first\n" + "error\n" * 500_000)
    assert kept.startswith("first\nerror\n") and len(kept) < 200_000 and "left out" in kept


def test_an_error_after_a_flood_of_warnings_is_kept_and_explained():
    error = "a.cc:1:2: fatal error: Python.h: No such file or directory\n"
    output = "a.cc:1:1: warning: old\n" * 50_000 + error
    assert messages.shorten(output).endswith(error)
    assert "Python's headers" in causes.explain(output, None, "bazel").findings[0].cause


def test_a_question_to_the_compiler_keeps_none_of_cmakes_outputs():
    options = ["-O2", "-MD", "-MT", "a.o", "-MF", "a.o.d", "-o", "a.o", "-c", "a.cc"]
    assert stub_headers.drop_outputs(options) == ["-O2", "a.cc"]
