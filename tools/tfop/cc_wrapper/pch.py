"""Makes the links of the chain of precompiled headers, and compiles a source with one that fits.

A link fits a source that includes all of it anyway, before any code of its own. The preprocessor
decides that. It reads the source once plainly, and once with the macros that the link leaves
behind, whose include guards skip the link's files. The first run must print just what the link and
the second run print together. Only the link's headers and TensorFlow's may change their order.

A link is the output of an ordinary compile action, so Bazel gives it a source's options, tracks its
headers and caches it. plan/precompiled_chain.py lists the links. With or without Bazel, a build
looks for them in store.py first.

gcc takes three compiles' time to precompile a link, which a small build would never repay. But it
makes the same object whether it reads a link precompiled or as text. So its links may hold only
their description, and the precompiled form then lies in the store alone, once it has paid to make.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import child, depfile, preprocessed

USE = "-DTFOP_PCH_USE="  # Its value lists the links, smallest first.
MAKE = "-DTFOP_PCH_MAKE"
LATER, AT_ONCE = "-DTFOP_PCH_LATER", "-DTFOP_PCH"  # The second, from --config=pch, overrides.
# gcc precompiles a link for the fifth source that needs it. By then, reading it as text has cost
# about as much as precompiling does.
_PATIENCE = 5
CWD = "/proc/self/cwd"  # clang records each header's absolute path. This is right in every sandbox.
OFF, _EXPLAIN = "-DTFOP_NO_PCH", "-DTFOP_PCH_EXPLAIN"
_WITHOUT = "without the precompiled header:"
# Unique names must not depend on the order of the headers.
_PREPROCESS = ["-E", "-w", "-U__COUNTER__", "-D__COUNTER__=0"]
# Options that show in the preprocessed text if they matter, or that change no meaning.
_WITH_VALUE = ("-D", "-U", "-I", "-iquote", "-isystem", "-idirafter")
_LEVELS = ("-O", "-g")
_FREE = (*_WITH_VALUE, *_LEVELS, "-W", "-w", "-frandom-seed", "-fdiagnostics", "-fcolor")


class _Description(NamedTuple):
    """What a link holds.

    It ends the link's own file, where no compiler looks. So whatever cache a link comes from, it
    never meets another link's description.
    """

    header: bytes  # The name of its last header, such as op.h.
    repository: bytes  # The folder of TensorFlow's headers.
    options: bytes  # Those that a source must share.
    recipe: bytes  # All options, if the link is not precompiled yet.
    macros: bytes
    texts: bytes  # Its preprocessed pieces, with a null byte between them.

    def locate_source(self) -> Path:
        return Path(os.fsdecode(self.repository + b"precompiled/" + self.header)).with_suffix(".cc")

    def identify(self) -> str:
        import hashlib

        return hashlib.sha256(b"\0".join(self)).hexdigest()

    def append_to(self, path: str) -> None:
        data = b"\0".join(self)
        with open(path, "ab") as file:
            file.write(data + len(data).to_bytes(8, "little"))


def _read_description(path: str) -> _Description | None:
    """Returns nothing for an empty link, or one that has just left the store."""
    try:
        with open(path, "rb") as file:
            file.seek(-8, os.SEEK_END)
            size = int.from_bytes(file.read(), "little")
            file.seek(-8 - size, os.SEEK_END)
            return _Description(*file.read(size).split(b"\0", 5))
    except OSError:
        return None


class _Command:
    """One compile command."""

    def __init__(self, host: list[str], options: list[str], is_clang: bool) -> None:
        self.host, self.is_clang = host, is_clang
        self.files: dict[str, str] = {}
        self.options: list[str] = []
        self.inputs: list[str] = []
        self.marking: list[str] = []  # Includes cpu_features.h, which only an object needs.
        words = iter(options)
        for word in words:
            if word in ("-c", "-o", "-MF"):
                self.files[word] = next(words)
            elif word.endswith("/toolchain/cpu_features.h"):
                self.marking = [self.options.pop(), word]
            elif word.startswith(USE):
                self.inputs = word[len(USE) :].split(",")
            elif word != "-MD" and not word.startswith("-DTFOP_PCH"):
                self.options.append(word)

    def format_deciding_options(self) -> bytes:
        """Returns the options that a link must share, sorted unless one overrides another."""
        words = iter(self.options)
        kept = [word for word in words if word not in _WITH_VALUE or not next(words, "")]
        kept = [word for word in kept if not word.startswith(_FREE)]
        kept = list(dict.fromkeys(reversed(kept)))[::-1]
        kept.sort(key=lambda word: word.partition("=")[0].replace("no-", ""))
        return os.fsencode(shlex.join(kept))

    def format_macros(self) -> Iterator[bytes]:
        """Yields -D and -U as directives. The compiler applies them after a link's own macros."""
        for word in self.options:
            name, equals, value = word[2:].partition("=")
            if word.startswith(("-D", "-U")) and name:
                directive = f"#define {name} {value if equals else 1}\n"
                yield os.fsencode(directive if word[1] == "D" else f"#undef {name}\n")

    def build_preprocessing(self, *more: str) -> list[str]:
        # gcc would break a line wherever a system header's macro expands.
        own = [] if self.is_clang else ["-ftrack-macro-expansion=0"]
        return [*self.host, *more, *self.options, *_PREPROCESS, *own, self.files["-c"]]

    def list_dependency_options(self) -> list[str]:
        return ["-MD", "-MF", self.files["-MF"]]

    def add_dependencies(self) -> None:
        """Adds the links to the dependency file, or Bazel would take them for unused."""
        read = [name.removeprefix(f"{CWD}/") for name in depfile.read(self.files["-MF"])]
        depfile.write(self.files["-MF"], self.files["-o"], read + self.inputs)


def _describe(command: _Command, *more: str) -> _Description:
    source = Path(command.files["-c"])
    repository = os.fsencode(source.parents[1]) + b"/"
    output = child.capture(command.build_preprocessing(*more))
    return _Description(
        header=os.fsencode(source.with_suffix(".h").name),
        repository=repository,
        options=command.format_deciding_options(),
        recipe=b"",
        macros=child.capture(command.build_preprocessing("-dM")),
        texts=b"\0".join(preprocessed.parse(output, repository).library_texts),
    )


def _list_precompiling(source: str | Path, output: str) -> list[str]:
    return ["-w", "-c", "-xc++-header", str(source), "-o", output]


def _write_recipe(command: _Command) -> None:
    """Writes a link that has only its description."""
    description = _describe(command, *command.list_dependency_options())
    recipe = os.fsencode(shlex.join(command.options))
    Path(command.files["-o"]).write_bytes(b"")
    description._replace(recipe=recipe).append_to(command.files["-o"])


def _find_precompiled(command: _Command, link: _Description, scratch: Path) -> Path | None:
    """Returns the precompiled form of a link that has only a recipe, and makes it if it is time."""
    from . import store

    # gcc marks a header's functions with the -O that it precompiles them with. So only a link with
    # the source's own -O and -g gives the same object as its text.
    shared = [word for word in shlex.split(os.fsdecode(link.recipe)) if word[:2] not in _LEVELS]
    words = [*command.host, *shared, *(word for word in command.options if word[:2] in _LEVELS)]
    if not (kept := store.open_for_bazel(words)):
        return None
    key = [*words, link.identify()]
    if entry := kept.find(key):
        return entry.path
    with (
        kept.count_miss(key, _PATIENCE) as is_due,
        contextlib.suppress(subprocess.CalledProcessError),
    ):
        if is_due:
            output, rule = f"{scratch}/link", f"{scratch}/link.d"
            child.capture(
                [*words, "-MD", "-MF", rule, *_list_precompiling(link.locate_source(), output)]
            )
            return kept.keep(key, output, depfile.read(rule))
    return None


def _precompile(command: _Command) -> None:
    """Compiles a link, and meanwhile describes it."""
    own = []
    if command.is_clang:
        own += ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
    own += ["-include-pch", command.inputs[-1]] if command.inputs else []
    own += _list_precompiling(command.files["-c"], command.files["-o"])
    words = [*command.host, *command.options, *command.list_dependency_options(), *own]
    with tempfile.TemporaryFile() as log, child.start_stoppable(words, log) as compiler:
        description = _describe(command)
        if code := child.require_not_killed(compiler.wait()):
            log.seek(0)
            raise subprocess.CalledProcessError(code, words, stderr=log.read())
    description.append_to(command.files["-o"])


def _write_nothing(command: _Command) -> None:
    Path(command.files["-o"]).write_bytes(b"")
    depfile.write(command.files["-MF"], command.files["-o"], [command.files["-c"]])


def make(host: list[str], options: list[str], is_clang: bool) -> int:
    """Makes a link. If it does not compile, the output is empty."""
    command = _Command(host, options, is_clang)
    try:
        if not all(map(os.path.getsize, command.inputs)):
            _write_nothing(command)
        elif LATER in options and AT_ONCE not in options:
            _write_recipe(command)
        else:
            _precompile(command)
    except subprocess.CalledProcessError as error:
        # Only a fault in the code, which has a line number, may be cached. A kill must not be.
        if error.returncode != 1 or not re.search(rb"\d: (?:fatal )?error: ", error.stderr):
            sys.stderr.buffer.write(error.stderr)
            print("error: The compiler stopped on TensorFlow's headers.", file=sys.stderr)
            print(f"fix: Build again, with more memory or --copt={OFF}.", file=sys.stderr)
            return 1
        _write_nothing(command)
    command.add_dependencies()
    return 0


class _UnfitError(Exception):
    """Says why a link does not fit a source."""


class _FailedError(_UnfitError):
    """The link fits, and the compile fails. The source most likely has an error of its own."""


class _Attempts:
    """Tries links on one source, while `plain` preprocesses it without any."""

    def __init__(self, command: _Command, plain: subprocess.Popen[bytes], scratch: Path) -> None:
        self._command, self._plain, self._scratch = command, plain, scratch

    def _preprocess_after(self, link: _Description) -> preprocessed.Preprocessed:
        macros = self._scratch / "macros.h"
        macros.write_bytes(link.macros + b"".join(self._command.format_macros()))
        try:
            output = child.capture(self._command.build_preprocessing("-imacros", str(macros)))
        except subprocess.CalledProcessError:
            raise _UnfitError("it does not compile with that") from None
        return preprocessed.parse(output, link.repository)

    def _compare(self, link: _Description, rest: preprocessed.Preprocessed) -> None:
        expected = link.texts.split(b"\0") + rest.library_texts
        if child.require_not_killed(self._plain.wait()):
            raise _UnfitError("it does not compile without that")
        plain = preprocessed.parse((self._scratch / "plain.ii").read_bytes(), link.repository)
        if not preprocessed.have_same_lines(plain.library_texts, expected):
            raise _UnfitError("its headers lack a part of that, or read it with other macros")
        # The link comes first. A header that it lacks, and that the source reads before the link's
        # last one, would then see more declarations, and might call another overload. TensorFlow's
        # own headers are exempt, since its library is compiled from them in every order. Most
        # sources with REGISTER_OP include common_shape_fns.h before op.h.
        if not preprocessed.ends_with(plain.library_texts, rest.foreign_texts):
            raise _UnfitError("it includes a third party's header before that")
        if not preprocessed.are_equal(plain.own_texts, rest.own_texts):
            raise _UnfitError("its own code would change")

    def _offer_to_gcc(self, path: str, link: _Description) -> tuple[list[str], bool]:
        """Returns the options that put a link first, and whether it is precompiled."""
        forced = self._scratch / os.fsdecode(link.header)
        forced.symlink_to(link.locate_source().absolute())
        found = _find_precompiled(self._command, link, self._scratch) if link.recipe else Path(path)
        if found:
            os.symlink(found.absolute(), f"{forced}.gch")
        return ["-include", str(forced), f"-fdebug-prefix-map={self._scratch}=."], bool(found)

    def compile_with(self, path: str, link: _Description) -> bool:
        """Compiles the source with the link at `path`, and meanwhile checks that the link fits.

        Returns whether the link was precompiled.
        """
        command = self._command
        ours, theirs = command.format_deciding_options(), link.options
        if ours != theirs:
            odd = b" ".join(sorted(set(ours.split()) ^ set(theirs.split())))
            raise _UnfitError(f"its options differ: {os.fsdecode(odd) or 'in their order'}")
        rest = self._preprocess_after(link)
        if not any(file.endswith(b"/" + link.header) for file in rest.library_files):
            raise _UnfitError("it does not include that before its own code")
        words, is_precompiled = ["-include-pch", path], True
        if not command.is_clang:
            words, is_precompiled = self._offer_to_gcc(path, link)
        words += [*command.options, *command.marking]
        words += ["-c", command.files["-c"], "-o", command.files["-o"]]
        with tempfile.TemporaryFile() as log:
            with child.start_stoppable(command.host + words, log) as compiler:
                self._compare(link, rest)
                if child.require_not_killed(compiler.wait()):
                    raise _FailedError("it does not compile with that")
            log.seek(0)
            sys.stderr.buffer.write(log.read())
        return is_precompiled


def _compile_with_largest_link(command: _Command) -> tuple[bool, str]:
    """Returns whether a link served, and a remark on each link that was tried."""
    remarks = []
    with tempfile.TemporaryDirectory() as scratch:
        # This run also writes the source's true dependency file.
        words = [*command.list_dependency_options(), "-o", f"{scratch}/plain.ii"]
        with child.start_stoppable(
            command.build_preprocessing(*words), subprocess.DEVNULL
        ) as plain:
            attempts = _Attempts(command, plain, Path(scratch))
            for path in reversed(command.inputs):
                if not (link := _read_description(path)):
                    remarks.append("a header does not compile with this build's options")
                    continue
                try:
                    is_precompiled = attempts.compile_with(path, link)
                except _UnfitError as reason:
                    remarks.append(f"not {os.fsdecode(link.header)}: {reason}")
                    if isinstance(reason, _FailedError):
                        break  # Each smaller link would only delay the plain compile's message.
                else:
                    command.add_dependencies()
                    name = os.fsdecode(link.header)
                    waiting = f"{_WITHOUT} {name} fits, and gcc has not precompiled it yet"
                    verdict = f"with the header {name}" if is_precompiled else waiting
                    return True, "; ".join([verdict, *remarks])
    return False, f"{_WITHOUT} {'; '.join(remarks)}"


def compile_source(host: list[str], options: list[str], is_clang: bool) -> int:
    """Compiles a source with the largest link that fits it, or else plainly."""
    command = _Command(host, options, is_clang)
    source = command.files.get("-c", "")
    is_cxx = source.endswith((".cc", ".cpp", ".cxx", ".c++", ".C"))
    if command.inputs and is_cxx and {"-MF", "-o"} <= command.files.keys() and OFF not in options:
        is_served, remarks = _compile_with_largest_link(command)
        if _EXPLAIN in options:
            print(f"tfop: {source} is compiled {remarks}", file=sys.stderr)
            sys.stderr.flush()
        if is_served:
            return 0
    return child.run(host + [word for word in options if not word.startswith(USE)])
