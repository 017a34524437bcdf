"""Amends TensorFlow's headers, so that code that was written for another release compiles.

An amended header is TensorFlow's own with inline functions or macros added, so no type's layout
changes, unless a function here says otherwise. A name is added only if the header's text lacks it.
"""

from __future__ import annotations

import re

from tfop import releases
from tfop.facts import ShippedHeaders
from tfop.util import resources

_STATUS_CLASS = re.compile(r"(?m)^class [\w ]*\bStatus(?: final)? \{\s*public:")
_ERROR_CODES = """Aborted AlreadyExists Cancelled DataLoss DeadlineExceeded FailedPrecondition
Internal InvalidArgument NotFound OutOfRange PermissionDenied ResourceExhausted Unauthenticated
Unavailable Unimplemented Unknown"""
# These macros lost or gained the prefix TF_. They only inform clang's analysis of locks, so it is
# safe to define them as nothing.
_ANNOTATIONS = """ACQUIRED_AFTER ACQUIRED_BEFORE EXCLUSIVE_LOCK_FUNCTION EXCLUSIVE_LOCKS_REQUIRED
EXCLUSIVE_TRYLOCK_FUNCTION GUARDED_BY LOCK_RETURNED LOCKS_EXCLUDED PT_GUARDED_BY
SHARED_LOCK_FUNCTION SHARED_LOCKS_REQUIRED SHARED_TRYLOCK_FUNCTION UNLOCK_FUNCTION"""
_ERROR_MESSAGE = """const std::string& error_message() const {{
  static const std::string* const none = new std::string;
  return IsInlined(rep_) ? *none : RepToPointer(rep_)->{field}; }}"""
_FROM_CODE = """template <typename Code, typename std::enable_if<
  std::is_same<Code, ::tensorflow::error::Code>::value, int>::type = 0>
  Status(Code code, absl::string_view text)
  : Status(static_cast<absl::StatusCode>(code), text) {}"""
_DECLARE_CODE = "namespace tensorflow { namespace error { enum Code : int; } }"
PTR_UTIL = """#pragma once
#include "absl/memory/memory.h"
namespace tensorflow {
using absl::WrapUnique;
template <typename T, typename... Args>
std::unique_ptr<T> MakeUnique(Args&&... args) {
  return std::unique_ptr<T>(new T(std::forward<Args>(args)...));
}
}
"""
_XLA_REGISTRY = resources.BAZEL_FILES / "xla_op_registry.h"


def _append(text: str, addition: str) -> str:
    """Returns the header with `addition` just inside its include guard."""
    start, guard, end = text.rpartition("#endif")
    return f"{start}{addition}\n{guard}{end}"


def _amend_status(name: str, text: str) -> str:
    """Gives the Status class both its old and its new members, such as OK() and message()."""
    members = [] if "Status OK()" in text else ["static Status OK() { return Status(); }"]
    if name.startswith("absl/"):
        if field := re.search(r"RepToPointer\(rep_\)->(message(\(\))?)", text):
            members.append(_ERROR_MESSAGE.format(field=field[1]))
        members.append(_FROM_CODE)
        text = re.sub(r"(?m)^(?=namespace absl \{)", _DECLARE_CODE + " ", text, count=1)
    else:
        if not re.search(r"\bmessage\(\) const", text):
            members.append("absl::string_view message() const { return error_message(); }")
        if "OkStatus()" not in text:
            text = _append(text, "namespace tensorflow { inline Status OkStatus() { return {}; } }")
    # The members go on one line, so that errors in the header still give the right line numbers.
    words = " ".join(members).split()
    return _STATUS_CLASS.sub(lambda start: " ".join([start[0], *words]), text, 1)


def _amend_errors(text: str) -> str:
    """Brings back tensorflow::errors::IsNotFound and the like, from Abseil."""
    names = [f"Is{code}" for code in _ERROR_CODES.split()]
    lines = "".join(f"using ::absl::{name};\n" for name in names if name not in text)
    return _append(text, f"namespace tensorflow {{ namespace errors {{\n{lines}}} }}")


def _amend_annotations(text: str) -> str:
    """Defines each lock annotation both with and without the prefix TF_."""
    names = [prefix + name for name in _ANNOTATIONS.split() for prefix in ("", "TF_")]
    lines = [f"#ifndef {name}\n#define {name}(...)\n#endif" for name in names]
    return _append(text, "\n".join(lines))


def _drop_llvm(text: str) -> str:
    """Gives a header Abseil's containers in place of LLVM's, as TensorFlow 2.20 did itself.

    Every XLA kernel includes that header, and the wheel of 2.19 lacks LLVM's. This changes the
    layout of its one class, which only XLA's own GPU code uses.
    """
    changes = {
        "llvm/ADT/ArrayRef.h": "absl/types/span.h",
        "llvm/ADT/SmallVector.h": "vector",
        "llvm::ArrayRef<": "absl::Span<const ",
        "llvm::SmallVector<": "std::vector<",
    }
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def render_headers(shipped: ShippedHeaders) -> dict[str, str]:
    """Returns the headers to put before TensorFlow's on the include path, by include name."""
    texts, files = shipped.texts, {}
    homes = [name for name in releases.STATUS_HEADERS if _STATUS_CLASS.search(texts.get(name, ""))]
    for home in homes[:1]:
        files[home] = _amend_status(home, texts[home])
        if home.startswith("absl/") and releases.ERRORS_HEADER in texts:
            files[releases.ERRORS_HEADER] = _amend_errors(texts[releases.ERRORS_HEADER])
    if text := texts.get(releases.ANNOTATIONS_HEADER):
        files[releases.ANNOTATIONS_HEADER] = _amend_annotations(text)
    if "llvm/ADT/" in texts.get(releases.TMA_HEADER, ""):
        files[releases.TMA_HEADER] = _drop_llvm(texts[releases.TMA_HEADER])
    for row in releases.RENAMED_HEADERS:
        for home in [name for name in row if name in shipped.present][:1]:
            absent = [name for name in row if name not in shipped.present]
            files |= dict.fromkeys(absent, f'#include "{home}"\n')
    if shipped.present and releases.PTR_UTIL_HEADER not in shipped.present:
        files[releases.PTR_UTIL_HEADER] = PTR_UTIL
    if releases.XLA_REGISTRY_HEADER in shipped.present:
        files[releases.XLA_REGISTRY_HEADER] = _XLA_REGISTRY.read_text(encoding="utf-8")
    # Otherwise a path from inside Google would reach TensorFlow's header, and not the amended one.
    return files | {f"third_party/{name}": f'#include "{name}"\n' for name in files}
