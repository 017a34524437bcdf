"""Says whether libraries will load and why not, what a model needs, and what an error means."""

from __future__ import annotations

import re
import shlex
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tfop import platforms
from tfop.binary import elf, file_types, images
from tfop.binary.contents import scan
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import (
    import_audit,
    libraries,
    linkage,
    load_results,
    missing_kernels,
    needs,
)
from tfop.check.resolver import Resolver
from tfop.doctor import folders, hosts, model_ops, pasted_logs, self_test
from tfop.doctor.report import Report
from tfop.errors import InputError, TfopError
from tfop.facts import Loaded, TensorFlow
from tfop.probe import repository, saved_models, tensorflow
from tfop.settings import NOTHING, Settings
from tfop.toolchain import emulators, environments, foreign_tensorflow
from tfop.util import events
from tfop.util.files import read_if_present
from tfop.wheel import archive
from tfop.workspace import choices


@dataclass(frozen=True)
class Audit:
    tensorflow: TensorFlow | None  # What the paths were checked against.
    reports: list[Report]

    @property
    def findings(self) -> list[Finding]:
        return [finding for report in self.reports for finding in report.all_findings]

    @property
    def sound(self) -> bool:
        return not self.findings


class _Examined(NamedTuple):
    report: Report
    loaded: Sequence[Loaded] = ()
    needing_kernels: Sequence[Loaded] = ()  # Those of `loaded` that have no excuse to lack them.
    supplier: model_ops.Supplier | None = None  # What a model is loaded with.


class _Targets:
    """Finds the TensorFlow to judge by: this machine's, or the same release of another platform."""

    def __init__(self, settings: Settings, release: str | None) -> None:
        if release and len(environments.parse_versions(release)) > 1:
            raise InputError("The doctor judges by one release.", "Name one with --tensorflow.")
        self._settings, self._release = settings, release.strip() if release else None
        self.named_platform = platforms.find_target(settings.target)
        self.used: dict[str | None, TensorFlow] = {}  # By the name of its platform.

    def _find_own(self) -> TensorFlow:
        python = environments.fetch(self._release) if self._release else self._settings.python
        try:
            target = tensorflow.probe(replace(self._settings, python=python))
        except TfopError as error:
            raise InputError(error.cause, error.fix) from None
        if not target.is_audited:
            raise InputError("The doctor reads libraries only on Linux.", "Run it on Linux.")
        return target

    def find(self, platform: platforms.Platform | None = None) -> TensorFlow:
        name = platform.name if platform else None
        if name not in self.used:
            if platform:
                version = self._release or self._find_own().version
                self.used[name] = foreign_tensorflow.fetch(platform, version)
            else:
                self.used[name] = self._find_own()
        return self.used[name]


def _load_library(
    verdict: linkage.Verdict, path: Path, target: TensorFlow
) -> tuple[linkage.Verdict, list[Loaded]]:
    """Returns the verdict after a real load, and the library as loaded, or none if it failed."""
    if any(finding.code == "cpu-too-old" for finding in verdict.findings):
        return verdict, []  # It may load, and then crash at its first call.
    checked = libraries.check_prebuilt(target, {verdict.name: path})
    own, earlier = checked.load_test.libraries, verdict.findings
    if not verdict.loads:
        if not own:
            return verdict, []
        # The prediction was wrong. What it says of this machine's GPUs still holds.
        earlier = [finding for finding in earlier if finding.code == "cuda-architecture"]
    verdict = replace(
        verdict,
        loads=bool(own),
        findings=earlier + [finding for finding in checked.findings if finding not in earlier],
        ops=load_results.list_devices(own[0]) if own else {},
        defines=own[0].ops if own else [],
    )
    return verdict, own


def _load_libraries(report: Report, root: Path, target: TensorFlow) -> _Examined:
    """Loads each op library, in a process of its own."""
    verdicts, loaded, target = [], [], emulators.add_python(target)
    if target.platform and not target.python:
        cause = f"--load cannot work, since {emulators.explain_absence(target.platform)}."
        raise InputError(cause, "Leave it out: the doctor then checks the symbols.")
    for verdict in report.libraries:
        if verdict.registers_ops:
            verdict, own = _load_library(verdict, root / verdict.name, target)
            loaded += own
        verdicts.append(verdict)
    if any(new.loads and not old.loads for old, new in zip(report.libraries, verdicts)):
        report = replace(report, lead=None)  # It may rest on a prediction that a load refuted.
    supplied = {
        root / verdict.name: verdict.defines or []
        for verdict in verdicts
        if verdict.loads and (verdict.registers_ops or verdict.registers_xla_kernels)
    }
    supplier = model_ops.Supplier(report.subject, target, supplied)
    needing = [one for one in loaded if not missing_kernels.is_excused(root / one.name)]
    return _Examined(replace(report, libraries=verdicts), loaded, needing, supplier)


def _check_kernels(examined: Sequence[_Examined]) -> None:
    """Adds a finding for each op that has a kernel in none of the named libraries."""
    verdicts = [verdict for result in examined for verdict in result.report.libraries]
    # TensorFlow does not list XLA's kernels, and a library that does not load may hold any.
    if any(verdict.registers_xla_kernels or not verdict.loads for verdict in verdicts):
        return
    loaded = [library for result in examined for library in result.loaded]
    served = {kernel.op for library in loaded for kernel in library.kernels}
    lacking = {op for library in loaded for op in library.ops} - served
    for result in examined:
        result.report.findings.extend(missing_kernels.check_ops(result.needing_kernels, lacking))


def _list_platform_tags(wheel: Path, root: Path) -> list[str]:
    """Returns the platforms in a wheel's name and in its WHEEL file."""
    text = "\n".join([wheel.name, *map(read_if_present, root.glob("*.dist-info/WHEEL"))])
    return re.findall(r"[-.](macosx_\w+|win32|win_\w+|\w*linux\w+)", text)


def _check_system(wheel: Path, tags: list[str]) -> list[Finding]:
    """Reports a wheel for a macOS or a Windows that tfop has no TensorFlow of."""
    name = wheel.name.partition("-")[0]
    return [
        make_finding("wrong-architecture/system", system=system, platform=tag, name=name)
        for start, system in (("macosx", "macOS"), ("win", "Windows"))
        for tag in tags
        if tag.startswith(start)
    ][:1]


def _check_library_file(name: str, target: TensorFlow) -> Report:
    path = Path(name).absolute()
    if not path.is_file():
        fix = "Name a .so, a wheel, a folder or a model."
        raise InputError(f"{name} is no file or folder.", fix)
    unfit = linkage.check_platform({name: path}, target) if target.platform else []
    if unfit:
        return Report(name, unfit)
    if not target.soname and file_types.is_linked_for(path, target):
        verdict = import_audit.check_imports(target, images.read(path, name), must_vouch=False)
        return Report(name, [], [verdict], lead=next(iter(verdict.findings), None))
    if kind := file_types.identify(path):
        fix = linkage.explain_non_library(name, kind).fix
        made_for = file_types.find_platform(path)
        if made_for and not made_for.is_static:
            fix += " To judge it for its own platform, name that with --target."
        raise InputError(f"{name} is {kind}, not an ELF library.", fix)
    if not elf.is_elf(path):
        fix = f"If it is a log, run `tfop doctor - < {shlex.quote(name)}`."
        raise InputError(f"{name} is not an ELF library, a wheel or a model.", fix)
    library, above = elf.Library(path, name), path.parent.parent
    if not library.is_shared:
        return Report(name, [])
    beside = [*above.glob("*/*.so*"), *above.glob("*.so*")]
    verdict = folders.check_on_this_machine(Resolver(target), library, beside)
    return Report(name, [], [verdict], lead=next(iter(verdict.findings), None))


def _examine(
    name: str, targets: _Targets, load: bool, builds: list[needs.Build], scratch: Path
) -> _Examined:
    """Checks one library, wheel or folder. `builds` has those of the earlier ones, and grows.

    A wheel stays unpacked in `scratch`, so that a model can be loaded with its libraries.
    """
    path = Path(name)
    looks_like_wheel = path.suffix.lower() == ".whl" or zipfile.is_zipfile(path)
    is_wheel = path.is_file() and looks_like_wheel and not elf.is_elf(path)
    root = Path(scratch if is_wheel else path).resolve()
    platform = targets.named_platform
    if is_wheel:
        archive.unpack(path, root)
        tags = _list_platform_tags(path, root)
        named, platform = platform, platforms.find_foreign(tags)
        if named and named != platform:
            cause = f"By its tag, {name} is not for {named.name}."
            raise InputError(cause, "Leave out --target: a wheel says what it is for.")
        unknown = _check_system(path, tags)
        if unknown and not platform:
            return _Examined(Report(name, unknown))
    target = targets.find(platform)
    if root.is_dir():
        contents = scan(root)
        report = folders.check_folder(target, contents, name, is_wheel)
        own = needs.list_builds(contents.select_libraries(target), name)
        report.findings.extend(needs.check_builds(own, builds))
        builds += own
    else:
        report, root = _check_library_file(name, target), Path.cwd()
    if not report.libraries and not report.findings:
        raise InputError(
            f"{name} holds no {target.operating_system.title} shared library, and is no model.",
            "Name the wheel or folder with the ops' .so files, or one with a saved_model.pb.",
        )
    if platform:
        report.facts["Platform"] = f"{platform.name}, and not this machine"
        if not load:
            report.facts["Platform"] += ". Only the symbols were checked"
    return _load_libraries(report, root, target) if load else _Examined(report)


def _examine_all(names: list[str], targets: _Targets, load: bool) -> list[Report]:
    found = {name: saved_models.find_file(Path(name)) for name in names}
    files = {name: file for name, file in found.items() if file}
    others = [name for name in names if name not in files]
    if files and others and not load:
        raise InputError(
            f"To learn which ops {others[0]} supplies, the doctor must run its code.",
            "Add --load if you trust it. To see only what the model needs, name the model alone.",
        )
    examined, builds = {}, list[needs.Build]()
    with tempfile.TemporaryDirectory() as scratch:
        for name in others:
            events.report("step", f"Reading {name}")
            folder = Path(tempfile.mkdtemp(dir=scratch))
            examined[name] = _examine(name, targets, load, builds, folder)
        _check_kernels(list(examined.values()))
        reports = {name: result.report for name, result in examined.items()}
        suppliers = [result.supplier for result in examined.values() if result.supplier]
        for name, file in files.items():
            suppliers = suppliers or [model_ops.Supplier("", targets.find(), {})]
            reports[name] = model_ops.check_model(name, file, suppliers)
    return [reports[name] for name in names]


def _explain_log(text: str, settings: Settings, release: str | None, load: bool) -> Report:
    targets = _Targets(replace(settings, target=None), release)
    try:
        target = targets.find()
    except TfopError:
        if settings.python or release:
            raise
        target = None  # The names alone still say much.
    named = pasted_logs.find_installed(text, target) if target else []
    examined = _examine_all(list(map(str, named)), targets, load)
    return pasted_logs.check_log(text, target, examined)


def audit(
    paths: Sequence[str | Path] | str | Path = (),
    settings: Settings = NOTHING,
    *,
    log: str | None = None,
    load: bool = False,
    release: str | None = None,
    host: str | Path | None = None,
    progress: events.Listener | None = None,
) -> Audit:
    """Checks libraries, wheels, folders, models and a log. With none, it checks the machine.

    Only with `load` are the named libraries run, in a child process. A `release` of TensorFlow is
    fetched, and takes the place of the installed one. With a `host`, a program without Python, the
    paths are checked against that program instead.
    """
    with events.send_to(progress):
        names = list(map(str, [paths] if isinstance(paths, (str, Path)) else paths))
        try:
            root = repository.find_root()
            settings = choices.resolve(settings, root).settings
            if host is not None:
                if not names or load or release or log is not None or settings.target:
                    cause = (
                        "--host compares a program with op libraries, and takes no other option."
                    )
                    raise InputError(cause, "Run `tfop doctor --host PROGRAM DIR`.")
                return Audit(None, [hosts.check_host(str(host), name) for name in names])
            if not names and log is None:
                if release or settings.target:
                    cause = "--tensorflow and --target say what to judge a library or a wheel by."
                    raise InputError(cause, "Name one, or leave them out to check this machine.")
                events.report("step", "Checking this machine")
                return Audit(None, [self_test.check_machine(settings, root)])
            targets = _Targets(settings, release)
            reports = _examine_all(names, targets, load)
            if log is not None:
                reports.append(_explain_log(log, settings, release, load))
            return Audit(targets.used.get(None) or next(iter(targets.used.values()), None), reports)
        except OSError as error:
            cause = f"Cannot read {error.filename}: {error.strerror}."
            raise InputError(cause, "Check its permissions.") from None
