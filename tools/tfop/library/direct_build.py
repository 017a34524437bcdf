"""Builds one op library from sources, with no workspace and no Bazel."""

from __future__ import annotations

import contextvars
import dataclasses
import hashlib
import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tfop import platforms, releases
from tfop.binary import file_types
from tfop.catalogue.findings import refuse
from tfop.cc_wrapper import agreement, depfile
from tfop.cc_wrapper.main import Outcome
from tfop.cc_wrapper.store import is_entry
from tfop.check import libraries, linkage, load_results
from tfop.errors import InputError, TfopError, translate_os_errors
from tfop.facts import TensorFlow, Toolkit
from tfop.library import (
    bridge,
    compile_failure,
    option_files,
    parallel,
    precompiled,
    protos,
    runtime,
)
from tfop.loader import loader_jit
from tfop.plan import compile_flags, cuda_choice, include_tree, jit_bridge, stable_headers
from tfop.plan.direct_commands import (
    BuildOptions,
    Commands,
    identify_language,
    list_last_link_flags,
)
from tfop.probe import cores, headers
from tfop.settings import NOTHING, Settings
from tfop.toolchain import emulators, user_cache
from tfop.toolchain.selection import ToolFinder
from tfop.util import events, process, resources, templates
from tfop.util.files import make_absolute
from tfop.workspace import choices, write

_DEFAULTS = BuildOptions()
_LINK_SECONDS = 4 * 3600
_NO_COMPILER = "Install a C++ compiler, or name one with --compiler."


@dataclass(frozen=True)
class Library:
    path: Path
    tensorflow: TensorFlow
    ops: dict[str, list[str]]  # With the devices of their kernels. Empty if it was not loaded.
    inputs: list[str]  # Every file that the compilers and the linker read.


def _drop_tensorflow_folders(options: BuildOptions) -> BuildOptions:
    """Drops -I and -L folders that belong to a TensorFlow, since tfop adds the right ones."""

    def drop(folders: Sequence[str | os.PathLike[str]], telltale: str) -> list[str]:
        theirs = [folder for folder in folders if Path(folder, telltale).exists()]
        for folder in theirs:
            events.report("warning", f"{folder} is left out: tfop finds TensorFlow itself.")
        return [os.fspath(folder) for folder in folders if folder not in theirs]

    return dataclasses.replace(
        options,
        include_dirs=drop(options.include_dirs, "tensorflow/core/framework/op.h"),
        library_dirs=drop(options.library_dirs, "include/tensorflow/core/framework/op.h"),
    )


def lay_out_headers(
    target: TensorFlow, toolkit: Toolkit | None, stable_abi: bool
) -> include_tree.Headers:
    """Returns the same headers as configure gives @local_config_tf and @local_config_cuda."""
    notes = templates.render_file(
        resources.BAZEL_FILES / f"local_config_tf/{compile_flags.NOTES_HEADER}.tmpl",
        cpu_features=compile_flags.list_cpu_macros(target),
        system=target.operating_system,
    )
    own = {compile_flags.NOTES_HEADER: notes}
    if stable_abi:
        if cause := stable_headers.find_objection(target):
            raise InputError(cause, "Install a newer one, or leave out --stable-abi.")
        tree = stable_headers.lay_out(target, headers.read_stable_sources(target))
        return include_tree.Headers(tree.roots, tree.links, tree.files | own)
    tree = include_tree.lay_out_tensorflow(target, headers.probe(target), toolkit)
    cuda = include_tree.lay_out_cuda(toolkit).move_into("cuda")
    return include_tree.Headers(tree.roots + cuda.roots, tree.links | cuda.links, tree.files | own)


def plan_commands(settings: Settings, options: BuildOptions) -> Commands:
    """Finds the tools, and lays TensorFlow's headers out in the cache."""
    platform = platforms.find_target(settings.target)
    if not options.stable_abi:
        platforms.refuse_lack(platform, "ordinary")
    if options.uses_openmp():
        platforms.refuse_lack(platform, "openmp")
    if settings.hermetic and settings.cuda:  # -lcublas asks for that library.
        named = [name for name in options.libraries if name in releases.CUDA_LIBRARIES]
        settings = dataclasses.replace(settings, fetch=",".join([settings.fetch or "", *named]))
    machine = ToolFinder(settings).find_compilers()
    target = machine.tensorflow
    objection = compile_flags.find_objection(target, machine.compiler)
    if objection and not options.stable_abi:
        raise objection
    gpu = cuda_choice.choose(settings, machine) if settings.cuda else None
    tree = lay_out_headers(target, gpu.toolkit if gpu else None, options.stable_abi)
    home = user_cache.store_headers(tree.files, tree.links)
    return Commands(machine, gpu, _drop_tensorflow_folders(options), str(home), tree.roots)


def _provide_stub(commands: Commands, soname: str = "") -> str:
    """Returns an empty library, by default with the framework's name. It is linked only once."""
    soname = soname or commands.machine.tensorflow.soname or ""
    key = hashlib.sha256(repr(commands.link_stub("", soname)).encode()).hexdigest()[:16]
    stub = Path(commands.headers_home, "stub", key, soname)
    if not stub.is_file():
        with tempfile.TemporaryDirectory() as scratch:
            result = process.run(commands.link_stub(f"{scratch}/stub", soname), fix=_NO_COMPILER)
            if result.code:
                raise TfopError(f"The compiler cannot link.{result.format_tail()}", _NO_COMPILER)
            write.replace_file(stub, Path(scratch, "stub").read_bytes())
    return str(stub)


def list_link_flags(
    commands: Commands, xla: bool = False, archive: Path | None = None
) -> list[str]:
    """Returns what links the CUDA runtime and TensorFlow in another tool's build.

    A stable library gets a stub, which stays in the cache. From the real library it would take
    symbol versions, which other releases lack. `archive` is its runtime.
    """
    target = commands.machine.tensorflow
    last = list_last_link_flags(target, commands.options.stable_abi)
    first = commands.list_whole_runtime(str(archive)) if archive else commands.list_cuda_runtime()
    if not (commands.options.stable_abi and target.soname):
        return [*first, *compile_flags.list_link_flags(target, xla), *last]
    stub = _provide_stub(commands)
    linking = compile_flags.list_link_flags(dataclasses.replace(target, framework=stub))
    return [*first, *linking, *commands.list_export_flags(), *last]


def _compile(commands: Commands, objects: dict[str, str], archive: Path, name: str) -> None:
    """Compiles each source into its object, and a stable library's runtime into `archive`."""
    languages = {source: identify_language(source) for source in objects}
    jobs = commands.options.jobs or cores.count_cores()
    cached = precompiled.prepare(commands, jobs) if "c++" in languages.values() else []
    compiles = []
    for source, language in languages.items():
        more = commands.list_own_options() + (cached if language == "c++" else [])
        more += compile_flags.list_noting_flags(commands.headers_home)
        compiles.append(commands.list_wrapper_arguments(language, source, objects[source], more))
    steps = list(map(parallel.wrap, compiles))
    if commands.options.stable_abi:
        outputs, runtime_error = runtime.compile_beside(commands, steps, jobs, archive)
    else:
        outputs, runtime_error = parallel.run_all(steps, jobs), None
    outcomes = dict(zip(objects, map(parallel.read_outcome, outputs)))
    overridden = dict(pair for outcome in outcomes.values() for pair in outcome.overridden.items())
    if overridden:
        events.report("warning", agreement.describe_overrides(name, overridden))
    if failed := {source: outcome for source, outcome in outcomes.items() if outcome.code}:
        what = f"{', '.join(failed)} {'do' if len(failed) > 1 else 'does'} not compile."
        raise compile_failure.make_error(commands.machine.tensorflow, what, list(failed.values()))
    if runtime_error:
        raise runtime_error
    for outcome in outcomes.values():
        if outcome.output.strip():
            events.report("log", outcome.output.rstrip())


def _compile_and_link(commands: Commands, names: list[str], output: Path) -> list[str]:
    """Builds in the output's folder, and returns the files that were read."""
    scratch, archive = output.parent, output.with_name(runtime.ARCHIVE)
    sources = filter(identify_language, names)
    objects = {name: f"{scratch}/source-{index}.o" for index, name in enumerate(sources)}
    _compile(commands, objects, archive, output.name)
    stub = _provide_stub(commands) if commands.links == "stub" else ""
    archives = [str(archive)] if commands.options.stable_abi else []
    link = commands.link([objects.get(name, name) for name in names], archives, stub, str(output))
    tracing = commands.machine.tensorflow.operating_system.trace_flags
    result = process.run([*link, *tracing], fix=_NO_COMPILER, timeout=_LINK_SECONDS)
    if result.code:
        words = process.run(link, fix=_NO_COMPILER, timeout=_LINK_SECONDS).output
        for source, path in objects.items():
            words = words.replace(path, source)
        failure = Outcome(result.code, words, {})
        raise compile_failure.make_error(
            commands.machine.tensorflow, f"{output.name} does not link.", [failure]
        )
    read = [name for path in objects.values() for name in depfile.read(f"{path}.d")]
    # `-t` has the linker print each file that it opens, some as ARCHIVE(MEMBER) or (ARCHIVE)MEMBER.
    read += filter(os.path.isfile, re.split(r"[()\n]", result.output))
    store = user_cache.open_compiled()
    return [
        make_absolute(name)
        for name in read
        if not (name == stub or Path(name).is_relative_to(scratch) or is_entry(name, store))
    ]


def list_search_folders(commands: Commands) -> list[str]:
    """Asks the compiler where it looks for headers, in order, and then where it would."""
    options = commands.list_own_options() + commands.list_shared_options("c++")
    command = [*commands.machine.compiler.command, *options, "-E", "-v", "-xc++", os.devnull]
    output = process.run(command, fix=_NO_COMPILER, env=os.environ | {"LC_ALL": "C"}).output
    listing = output.partition("search starts here:")[2].partition("End of search")[0]
    folders = [line[1:] for line in listing.splitlines() if line.startswith(" ")]
    return list(map(make_absolute, folders + re.findall(r'nonexistent directory "(.*)"', output)))


def _provide_bridge(commands: Commands, linked: Path) -> None:
    """Writes the XLA bridge beside a library, or says why there can be none."""
    target, compiler = commands.machine.tensorflow, commands.machine.compiler
    can_build = not compile_flags.find_objection(target, compiler)
    if objection := jit_bridge.find_objection(target, can_build):
        events.report("warning", jit_bridge.describe_absence(linked.name, objection))
        return
    tree = lay_out_headers(target, None, stable_abi=False)
    home = user_cache.store_headers(tree.files, tree.links)
    plain = Commands(commands.machine, None, _DEFAULTS, str(home), tree.roots)
    stubs = [_provide_stub(plain), _provide_stub(plain, Path(target.cc_library or "").name)]
    bridge.provide(plain, stubs, linked.parent)


def _make_library(commands: Commands, names: list[str], linked: Path) -> list[str]:
    """Builds a library, and meanwhile any bridge. Returns the files that it read."""
    options = commands.options
    if not options.jit:
        return _compile_and_link(commands, names, linked)
    if jit_bridge.has_loader_support(commands.machine.tensorflow):
        settings = linked.with_name("tfop_jit_settings.c")
        settings.write_text(jit_bridge.render_settings(options.jit_constants, options.jit_bounds))
        names = [*names, str(settings)]
    with ThreadPoolExecutor(1) as pool:
        providing = pool.submit(contextvars.copy_context().run, _provide_bridge, commands, linked)
        if options.jobs == 1:
            providing.result()
        inputs = _compile_and_link(commands, names, linked)
    providing.result()
    return inputs


def _build_and_check(commands: Commands, names: list[str], linked: Path) -> Library:
    """Builds a library, and refuses it if it would not work."""
    target, name = commands.machine.tensorflow, linked.name
    if target.platform:
        prebuilt = {name: Path(name) for name in names if not identify_language(name)}
        refuse(linkage.check_platform(prebuilt, target), builder="direct")
    if not commands.options.check:
        return Library(linked, target, {}, _make_library(commands, names, linked))
    target, options = emulators.add_python(target), commands.options
    given = [*names, *map(make_absolute, options.library_dirs), *options.linkopts]
    archives = option_files.list_archives(given + [f"-l{stem}" for stem in options.libraries])
    with libraries.start_early(target, name, linked) as started:
        inputs = _make_library(commands, names, linked)
        link = libraries.Link(
            name,
            linked,
            supplied=archives if target.soname else list(map(Path, inputs)),
            droppable=[(archive.name, archive) for archive in archives],
            kept=[
                *linked.parent.glob("source-*.o"),
                *(Path(one) for one in names if one.endswith(".o")),
            ],
            stable_abi=options.stable_abi,
        )
        checked = libraries.check_direct_link(target, link, started)
    libraries.conclude_build(checked, target, linked, name, "direct")
    ops = next(map(load_results.list_devices, checked.load_test.libraries), {})
    return Library(linked, target, ops, inputs)


def _require_usable(names: list[str], output: Path, settings: Settings, stable_abi: bool) -> None:
    if not names:
        raise InputError("No source is named.", "Name the files with the op and its kernels.")
    for name in names:
        if not os.path.isfile(name):
            raise InputError(f"{name} is not a file.", "Correct the path.")
        if identify_language(name) == "cuda" and not settings.cuda:
            if stable_abi:
                cause = "the stable ABI has no GPU kernels"
                fix = "Leave it out, or build with --cuda and without --stable-abi."
            else:
                cause, fix = "CUDA is off", "Leave it out, or build with --cuda."
            raise InputError(f"{name} is a CUDA source, and {cause}.", fix)
    is_library = file_types.is_shared_library(output)
    if output.exists() and (not is_library or any(map(output.samefile, names))):
        raise InputError(f"{output} exists, and is not an earlier result.", "Name another with -o.")


def _generate_protos(
    commands: Commands, names: list[str], settings: Settings, folder: Path
) -> tuple[Commands, list[str]]:
    """Returns commands that find the code of the .proto files, and that code in their place."""
    target, options = commands.machine.tensorflow, commands.options
    files = [name for name in names if identify_language(name) == "proto"]
    if not files:
        return commands, names
    platforms.refuse_lack(target.platform, "proto")
    if options.stable_abi:
        cause = f"{files[0]} needs TensorFlow's protobuf, which the stable ABI lacks."
        raise InputError(cause, "Leave out --stable-abi, or do without the .proto file.")
    sources = {protos.choose_import_path(name, options.include_dirs): name for name in files}
    if len(sources) < len(files):
        cause = f"Two of {', '.join(files)} have the same import path."
        raise InputError(cause, "Name a folder that holds all of them with -I.")
    stems = {path: folder / path.removesuffix(".proto") for path in sources}
    outputs = {
        path: {end: f"{stem}{end}" for end in (".pb.h", ".pb.cc")} for path, stem in stems.items()
    }
    # With its own folder on the path, a header is found as if it lay beside the .proto file.
    folders = list(dict.fromkeys([folder, *(stem.parent for stem in stems.values())]))
    for parent in folders:
        parent.mkdir(parents=True, exist_ok=True)
    protoc = ToolFinder(settings).find_protoc(target)
    protos.generate(target, protoc, sources, outputs, in_bazel=False)
    options = dataclasses.replace(options, include_dirs=[*folders, *options.include_dirs])
    generated = [code[".pb.cc"] for code in outputs.values()]
    others = [name for name in names if name not in files]
    return dataclasses.replace(commands, options=options), others + generated


def build(
    sources: Sequence[str | Path], output: Path, settings: Settings, options: BuildOptions
) -> tuple[Library, Commands]:
    """Does the work of `build_library`, with settings that are resolved."""
    names = list(dict.fromkeys(map(make_absolute, sources)))
    _require_usable(names, output, settings, options.stable_abi)
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"{options.jobs} compilers cannot run.", "Give -j a number from 1 on.")
    if (options.jit_constants or options.jit_bounds) and not options.jit:
        cause = "Constants and bounds are settings of the XLA bridge, which is off."
        raise InputError(cause, "Add --jit, or in Python jit=True.")
    copts, linkopts = map(option_files.expand, (options.copts, options.linkopts))
    commands = plan_commands(settings, dataclasses.replace(options, copts=copts, linkopts=linkopts))
    with tempfile.TemporaryDirectory() as scratch:
        with_protos, files = _generate_protos(commands, names, settings, Path(scratch, "protos"))
        built = _build_and_check(with_protos, files, Path(scratch, output.name))
        made = Path(scratch, loader_jit.name_bridge(built.tensorflow.version))
        if made.exists():
            write.replace_file(output.with_name(made.name), made.read_bytes())
        write.replace_file(output, built.path.read_bytes())
    inputs = list(dict.fromkeys([*names, *built.inputs]))
    return dataclasses.replace(built, path=output, inputs=inputs), commands


@translate_os_errors()
def build_library(
    sources: Sequence[str | Path] | str | Path,
    output: str | Path,
    settings: Settings = NOTHING,
    *,
    options: BuildOptions = _DEFAULTS,
    progress: events.Listener | None = None,
) -> Library:
    """Compiles, links and checks a library, and only then writes it to `output`."""
    with events.send_to(progress):
        resolved = choices.resolve_for_library(settings, options.stable_abi)
        paths = [sources] if isinstance(sources, (str, Path)) else sources
        return build(paths, Path(output).absolute(), resolved, options)[0]
