"""Asks Bazel what it would do to build a project's wheel, and compiles nothing."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any, NamedTuple

from tfop.configure.session import Workspace, name_target
from tfop.errors import TfopError
from tfop.probe import bazel
from tfop.sdist import bazel_options
from tfop.util import marks
from tfop.util.files import hash_path
from tfop.workspace import bazel_runner, choices, write

# The sources on every platform, with the CUDA sources that a build without CUDA ignores.
_SOURCES = """
let built = deps({label}) in
let cuda = attr(tags, "tfop-cuda-sources", filter("^@*//", siblings($built))) in
kind("source file", $built + deps($cuda))
"""
# No server hears of these commands. The server keeps what it read, so that it can be asked.
_OPTIONS = ["--remote_cache=", "--remote_executor=", "--experimental_remote_downloader="]
_OPTIONS += ["--bes_backend=", "--keep_state_after_build", "--track_incremental_state"]
_OPTIONS += ["--color=no", "--curses=no"]
_PARTLY_ANSWERED = 3  # The exit code of a query that could not load every package.
_LOCK_FILE = "MODULE.bazel.lock"
_SEEDED = [".bazelrc", ".bazelversion", "MODULE.bazel", "WORKSPACE", _LOCK_FILE]
_CONFIGURED = ("local_config_cuda", "local_config_tf")
_OUTPUTS = re.compile(r"bazel-out/[^/\s]+/")  # The name holds some options, which are compared too.
_SMALL = 1 << 20


class UnconfiguredError(TfopError):
    """Bazel was not asked, since configure failed. The machine may have no TensorFlow."""


class Build(NamedTuple):
    """What decides a wheel. But for the two lists of paths, it holds no path of the project."""

    configurations: set[str]  # Bazel's checksums of its build options.
    actions: dict[str, list[str]]  # The command line and the like, by the file that each writes.
    digests: dict[str, str]  # Of the sources, by their names.
    sources: list[Path]
    definitions: list[Path]  # What else Bazel read: BUILD files, rules, patches and rc files.


def _decode(name: str) -> str:
    """Undoes how Bazel may print a name: with each byte as one character of Latin-1."""
    with contextlib.suppress(UnicodeError):
        return name.encode("latin-1").decode()
    return name


class _Bazel:
    """A server of its own, which knows only the options in one file."""

    def __init__(self, root: Path, scratch: Path, options: str) -> None:
        self._root, self.output_base = root, scratch / "output"
        self._options, self._file = options, scratch / "bazelrc"
        self._file.write_bytes(os.fsencode(options))
        fetched = scratch / marks.FOLDER / "bazel"
        self._start = [
            str(fetched) if fetched.is_file() else bazel.find(root),
            *("--nosystem_rc", "--noworkspace_rc", "--nohome_rc", f"--bazelrc={self._file}"),
            f"--output_base={self.output_base}",
            "--nobatch",
            "--max_idle_secs=60",  # It ends by itself, should this process be killed.
        ]
        self._lock = threading.Lock()  # One thread asks, and another may interrupt it.
        self._client: subprocess.Popen[bytes] | None = None
        self._is_interrupted = False

    def _start_client(self, *words: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*self._start, *words],
            cwd=self._root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def ask(self, command: str, *arguments: str) -> str:
        with self._lock:
            if self._is_interrupted:
                raise futures.CancelledError
            client = self._client = self._start_client(command, *arguments)
        output, errors = client.communicate()
        if client.returncode and (command, client.returncode) != ("query", _PARTLY_ANSWERED):
            log = errors.decode(errors="replace").splitlines()
            raise bazel_runner.explain_failure(command, client.returncode, log, is_shown=False)
        return os.fsdecode(output)

    def interrupt(self) -> None:
        """Fails the question that is under way, and all later ones."""
        with self._lock:
            self._is_interrupted = True
            if self._client:
                self._client.terminate()

    def end(self) -> None:
        """Stops the server and removes its folder, even if Bazel refuses the project's options."""
        lines = [line for line in self._options.split("\n") if line.split()[:1] == ["startup"]]
        self._file.write_bytes(os.fsencode("\n".join(lines)))
        if self.output_base.exists():
            # With the usual prefix, this would also remove the workspace's own bazel-* links.
            self._start_client("clean", "--expunge", "--symlink_prefix=.tfop-none-").communicate()


@contextlib.contextmanager
def _keep_root_files(root: Path) -> Iterator[None]:
    """Takes back what configure and Bazel write at the top of a workspace."""
    absent = [root / name for name in _SEEDED if not os.path.lexists(root / name)]
    lock = (root / _LOCK_FILE).read_bytes() if (root / _LOCK_FILE).is_file() else None
    try:
        yield
    finally:
        for path in absent:
            path.unlink(missing_ok=True)
        if lock is not None:
            write.replace_file(root / _LOCK_FILE, lock)


def _name_artifacts(graph: dict[str, Any]) -> dict[int, str]:
    """Returns the path of each file in aquery's answer, by its number."""
    fragments = {fragment["id"]: fragment for fragment in graph.get("pathFragments", [])}

    def join(number: int) -> str:
        fragment = fragments[number]
        parent = f"{join(fragment['parentId'])}/" if "parentId" in fragment else ""
        return parent + str(fragment["label"])

    return {
        file["id"]: _decode(join(file["pathFragmentId"])) for file in graph.get("artifacts", [])
    }


def _list_actions(
    graph: dict[str, Any], paths: dict[int, str], places: re.Pattern[str]
) -> dict[str, list[str]]:
    actions: dict[str, list[str]] = {}
    for action in graph.get("actions", []):
        pairs = [*action.get("environmentVariables", []), *action.get("substitutions", [])]
        words = [
            *action.get("arguments", []),
            *(f"{pair['key']}={pair.get('value', '')}" for pair in pairs),
            *action.get("fileContents", "").splitlines(),
        ]
        output = _OUTPUTS.sub("", paths[action["primaryOutputId"]]).partition("/")[2]
        plain = (_OUTPUTS.sub("bazel-out/", places.sub("", _decode(word))) for word in words)
        actions.setdefault(output, []).append("\0".join(plain))
    # One file may be built in several configurations, and Bazel lists those in any order.
    return {output: "\0".join(sorted(texts)).split("\0") for output, texts in actions.items()}


def _digest_sources(
    sources: Sequence[Path], root: Path, scratch: Path, places: re.Pattern[str]
) -> dict[str, str]:
    """Returns what tells each source from another version of it, by a name for messages."""
    digests, external = {}, scratch / "output/external"
    for path in filter(os.path.exists, sources):
        real, is_external = path.resolve(), path.is_relative_to(external)
        name = f"@{path.relative_to(external)}" if is_external else os.path.relpath(path, root)
        if is_external and not (real.is_relative_to(root) or real.is_relative_to(external)):
            # It is installed on this machine, or it is tfop's.
            digests[name] = str(real).removeprefix(str(scratch))
        elif real.is_file() and real.stat().st_size < _SMALL:
            # A repository rule may write the project's own path into a file.
            text = places.sub("", os.fsdecode(real.read_bytes()))
            digests[name] = hashlib.sha256(os.fsencode(text)).hexdigest()
        else:
            digests[name] = hash_path(real)
    return digests


def _list_read_files(server: _Bazel, sources: list[Path]) -> list[Path]:
    """Returns the files that the server has read to define the build of these sources.

    No query lists what WORKSPACE loads or what a repository rule reads, but the server's own graph
    does. Bazel does not promise that graph's form. Should it change, the sdist lacks a file and is
    refused.
    """
    graph = server.ask("dump", "--skyframe=rdeps", "--skykey_filter=^FILE:")
    read, boundaries = list[Path](), list[Path]()
    # Each file is followed by the nodes that depend on it, on indented lines.
    for top, name, lines in re.findall(r"(?m)^FILE:\[(.*?)\]/\[(.*)\]((?:\n+ +.*)*)", graph):
        path, readers = Path(_decode(top), _decode(name)), set(re.findall(r"\n +(\w+)", lines))
        # A glob only looks whether a file exists. If the build uses that file, it is a source.
        if path.is_file() and readers - {"GLOB", "GLOBS"}:
            (boundaries if readers == {"PACKAGE_LOOKUP"} else read).append(path)
    # A BUILD file that Bazel never opened only gives its labels to the files below it.
    folders = {folder for path in (*read, *sources) for folder in path.parents}
    return read + [path for path in boundaries if path.parent in folders]


def _ask_for_build(
    server: _Bazel, label: str, root: Path, scratch: Path, places: re.Pattern[str]
) -> Build:
    options = ["--output=jsonproto", "--include_file_write_contents", *_OPTIONS]
    graph = json.loads(server.ask("aquery", *options, f"deps({label})"))
    paths, external = _name_artifacts(graph), server.output_base / "external"
    # The actions' inputs add what only a toolchain or an aspect brings.
    sources = [
        external / path.partition("/")[2] if path.startswith(("external/", "../")) else root / path
        for path in paths.values()
        if not path.startswith("bazel-out/")
    ]
    # What only another platform needs may be out of reach here, as an SDK is.
    options = ["--output=location", "--keep_going", *_OPTIONS]
    listing = server.ask("query", *options, _SOURCES.format(label=label))
    sources += map(Path, map(_decode, re.findall(r"(?m)^(.*):\d+:\d+: source file ", listing)))
    own = tuple(f"{path}/" for name in _CONFIGURED for path in external.glob(f"*{name}"))
    sources = [path for path in dict.fromkeys(sources) if not str(path).startswith(own)]
    read = _list_read_files(server, sources)

    def locate(paths: list[Path]) -> list[Path]:
        """A local repository is a link in the output base, which will soon be gone."""
        return [path if path.is_relative_to(root) else path.resolve() for path in paths]

    return Build(
        configurations={entry["checksum"] for entry in graph.get("configuration", [])},
        actions=_list_actions(graph, paths, places),
        digests=_digest_sources(sources, root, scratch, places),
        sources=locate(sources),
        definitions=locate(read),
    )


@contextlib.contextmanager
def start(
    root: Path,
    request: choices.Resolved,
    scratch: Path,
    homes: Sequence[Path],
    is_published: Callable[[Path], bool],
) -> Iterator[Callable[[], Build]]:
    """Starts to ask for the build that a stranger would get from the project at `root`.

    It yields a function that waits for that build.

    Args:
      root: the project, whose own configuration and server stay as they are.
      request: the settings to configure with.
      scratch: a new folder, which is removed again. Equal builds may differ if its path does.
      homes: the folders of all the builds that will be compared, whose paths must not count.
      is_published: whether strangers get a file that a bazelrc names in a `try-import`.
    """
    places = re.compile("|".join(re.escape(str(home)) for home in homes))
    with contextlib.ExitStack() as stack:
        scratch.mkdir()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        stack.enter_context(_keep_root_files(root))
        workspace = Workspace(root, [request], scratch / marks.FOLDER)
        try:
            workspace.configure(request)
        except TfopError as error:
            raise UnconfiguredError(error.cause, error.fix) from None
        options = bazel_options.collect(root, workspace.generated, is_published)
        server = _Bazel(root, scratch, options.text)

        def ask() -> Build:
            try:
                build = _ask_for_build(server, name_target(request), root, scratch, places)
            finally:
                server.end()
            sources = build.sources + bazel_options.list_status_scripts(options.text, root)
            return build._replace(sources=sources, definitions=build.definitions + options.files)

        thread = stack.enter_context(futures.ThreadPoolExecutor(1))
        stack.callback(server.interrupt)
        yield thread.submit(ask).result


def _describe_words(own: list[str], other: list[str]) -> str:
    """Names a word in which two actions differ. An option tells the most, so it comes first."""
    for words, rest, place in ((own, other, "project"), (other, own, "sdist")):
        if only := sorted(set(words) - set(rest), key=lambda word: (word[:1] != "-", word)):
            return f"only the {place} has `{only[0][:200]}`"
    return "the same options come in another order"


def find_difference(own: Build, packed: Build) -> str:
    """Returns the first thing in which the sdist's build differs from the project's, or nothing."""
    # pyproject.toml is rewritten for strangers. Its effect on the build is in the actions.
    for name in sorted((own.digests.keys() | packed.digests.keys()) - {"pyproject.toml"}):
        if name not in packed.digests:
            return f"only the project's build has {name}"
        if name not in own.digests:
            return f"only the sdist's build has {name}"
        if own.digests[name] != packed.digests[name]:
            return f"{name} has other content"
    shared = own.actions.keys() & packed.actions.keys()
    for output in sorted(shared, key=lambda name: (name.startswith("external/"), name)):
        if own.actions[output] != packed.actions[output]:
            return f"for {output}, {_describe_words(own.actions[output], packed.actions[output])}"
    if outputs := sorted(own.actions.keys() ^ packed.actions.keys()):
        return f"only the {'project' if outputs[0] in own.actions else 'sdist'} builds {outputs[0]}"
    return "Bazel's build options differ" if own.configurations != packed.configurations else ""
