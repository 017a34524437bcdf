"""Checks the libraries in a folder or an unpacked wheel, without running them."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from tfop import pins, releases
from tfop.binary import elf, tensorflow_names
from tfop.binary.contents import Contents
from tfop.catalogue.findings import Finding, make_finding
from tfop.check import import_audit, linkage, needs, release_hints
from tfop.check.resolver import Resolver
from tfop.doctor.report import OTHER_RELEASE, Report
from tfop.facts import TensorFlow
from tfop.formats import Variant
from tfop.loader import loader_jit
from tfop.plan import jit_bridge
from tfop.wheel import dist_info
from tfop.wheel.verify import imports as python_imports

_LEADING = ["wrong-architecture", "not-a-library", "bundled-tensorflow", *OTHER_RELEASE]


def check_on_this_machine(
    resolver: Resolver, library: elf.Library, beside: Sequence[Path]
) -> linkage.Verdict:
    """Checks a library's symbols, and also this machine's CPU and GPUs, which a build may not."""
    verdict = linkage.check_linkage(resolver, library, beside)
    if resolver.tensorflow.platform:
        return verdict
    of_cpu = needs.check_cpu(resolver.resolve(library).libraries) if verdict.loads else []
    findings = verdict.findings + needs.check_gpus(library) + of_cpu
    return replace(verdict, loads=verdict.loads and not of_cpu, findings=findings)


def _list_tensorflow_requirements(info: Path, target: TensorFlow) -> list[Requirement]:
    """Returns the TensorFlows that a wheel requires on its own Python, in any extra."""
    headers, required = dist_info.read_headers(info / "METADATA"), []
    markers = target.platform.markers if target.platform else {}
    for tag in dist_info.read_tags(info):
        if tag.abi.startswith("cp3"):
            version = f"3.{tag.interpreter.removeprefix('cp3')}"
            markers |= {"python_version": version, "python_full_version": version}
    places = [markers | {"extra": extra} for extra in ["", *headers.get_all("Provides-Extra", [])]]
    for line in headers.get_all("Requires-Dist", []):
        with contextlib.suppress(InvalidRequirement):
            wanted = Requirement(line)
            applies = not wanted.marker or any(map(wanted.marker.evaluate, places))
            if applies and pins.is_tensorflow(wanted.name):
                required.append(wanted)
    return required


def _check_pin(
    required: list[Requirement], variants: list[Variant], fitting: TensorFlow | None
) -> list[Finding]:
    """`fitting` is the TensorFlow at hand, if all of the wheel's libraries load into it."""
    if not required:
        return [make_finding("loose-pin/none")]
    if fitting and not variants and not pins.is_nightly(fitting.version):
        release = releases.parse_release(fitting.version)
        if not any(pin.url or release in pins.list_admitted_releases(pin) for pin in required):
            values = {"release": releases.format_release(release), "name": required[0].name}
            return [make_finding("loose-pin/excludes", list(map(str, required)), **values)]
    covered = len({releases.parse_release(variant.tensorflow) for variant in variants}) or 1
    loose = [str(pin) for pin in required if len(pins.list_admitted_releases(pin)) > covered]
    return [make_finding("loose-pin", loose)] if loose else []


def check_variants(variants: list[Variant], target: TensorFlow) -> list[Finding]:
    fitting = [variant for variant in variants if variant.fits(target)]
    if variants and not fitting:
        stable = str(release_hints.STABLE)
        names = ", ".join(
            stable if variant.stable_abi else variant.tensorflow for variant in variants
        )
        return [make_finding("other-tensorflow/record", releases=names, installed=target.version)]
    return [
        make_finding("cuda-mismatch", cuda=variant.cuda)
        for variant in fitting
        if variant.cuda and variant.cuda.mismatch_allowed
    ]


def _check_all(
    resolver: Resolver, libraries: list[elf.Library], beside: Sequence[Path]
) -> list[linkage.Verdict]:
    """Checks each library. A helper's fault counts only through the libraries that need it."""
    verdicts = [check_on_this_machine(resolver, library, beside) for library in libraries]
    loaded = {
        helper.path.resolve()
        for library, verdict in zip(libraries, verdicts)
        if verdict.loads
        for helper in resolver.resolve(library).libraries
    }
    has_ops = any(map(linkage.registers_ops, libraries))
    for index, (library, verdict) in enumerate(zip(libraries, verdicts)):
        if verdict.loads or linkage.registers_ops(library):
            continue
        if library.path in loaded:
            verdicts[index] = replace(verdict, loads=True, findings=[])
        elif has_ops and not library.find_exports("PyInit_", 1):
            verdicts[index] = replace(verdict, findings=[], notes=verdict.findings)
    return verdicts


def _choose_lead(report: Report, target: TensorFlow, required: list[Requirement]) -> Finding | None:
    """Returns the cause to fix first. If that is another release, it says which one to install."""
    findings = [finding for verdict in report.libraries for finding in verdict.findings]
    findings += report.findings
    first = min(
        findings, key=lambda finding: [*_LEADING, finding.code].index(finding.code), default=None
    )
    if not first or first.code not in OTHER_RELEASE or first in report.findings:
        return first
    for wanted in required:
        admitted = pins.list_admitted_releases(wanted)
        if len(admitted) == 1 and target.version not in wanted.specifier:
            return make_finding(
                f"{first.code}/metadata",
                releases=releases.format_release(admitted[0]),
                requirement=f"{wanted.name}{wanted.specifier}",
                installed=target.version,
            )
    guesses = (verdict.likely_releases for verdict in report.libraries if verdict.findings)
    for span, _ in Counter(filter(None, guesses)).most_common(1):
        return make_finding(
            f"{first.code}/names",
            releases=str(span),
            requirement=f"{pins.name_distribution(target)}=={span.choose_release()}.*",
            installed=target.version,
        )
    return first


class _Libraries(NamedTuple):
    verdicts: list[linkage.Verdict]
    findings: list[Finding]  # Of all of them together.
    imports: list[str]


def _check_elf_files(target: TensorFlow, contents: Contents, is_wheel: bool) -> _Libraries:
    # A folder may be an environment, where TensorFlow's own libraries are no copies.
    installed = Path(target.framework).parent.resolve()
    libraries = [
        library
        for library in contents.select_libraries(target)
        if installed not in library.path.resolve().parents
    ]
    own = [library for library in libraries if not tensorflow_names.is_library(library.path.name)]
    resolver = Resolver(target, root=contents.root if is_wheel else None)
    return _Libraries(
        _check_all(resolver, own, [library.path for library in libraries]),
        linkage.check_files(contents, libraries),
        [symbol.name for library in own for symbol in library.imports if not symbol.weak],
    )


def _check_images(target: TensorFlow, contents: Contents, info: Path | None) -> _Libraries:
    """Checks the libraries for macOS or Windows. A package may load those that others need."""
    images = contents.read_images(target)
    own = [image for image in images if not tensorflow_names.is_library(image.path.name)]
    copies = [image.label for image in images if image not in own]
    tags = " ".join(tag.platform for tag in dist_info.read_tags(info)) if info else ""
    promised = [releases.parse_release(tag) for tag in re.findall(r"macosx_\w+", tags)]
    oldest = max([*promised, import_audit.OLDEST_MACOS])
    paths = [image.path for image in own]
    # Another tool's wheel may hold libraries for several platforms on purpose.
    names = (
        contents.roles if own else [str(path.relative_to(contents.root)) for path in contents.files]
    )
    findings = linkage.check_platform({name: contents.root / name for name in names}, target)
    findings += [make_finding("bundled-tensorflow/other-system", copies)] if copies else []
    return _Libraries(
        [
            import_audit.check_imports(target, image, paths, oldest_system=oldest, must_vouch=False)
            for image in own
        ],
        findings,
        [symbol.name for image in own for symbol in image.imports if not symbol.weak],
    )


def check_folder(target: TensorFlow, contents: Contents, subject: str, is_wheel: bool) -> Report:
    info = next((path.parent for path in contents.root.glob("*.dist-info/WHEEL") if is_wheel), None)
    if target.soname:
        verdicts, findings, imports = _check_elf_files(target, contents, is_wheel)
    else:
        verdicts, findings, imports = _check_images(target, contents, info)
    findings += check_variants(contents.variants, target)
    findings += python_imports.check_plain_loads(contents) if is_wheel else []
    required = _list_tensorflow_requirements(info, target) if info else []
    if info and any(map(tensorflow_names.mentions_own_code, imports)):
        fitting = target if all(verdict.loads for verdict in verdicts) else None
        findings += _check_pin(required, contents.variants, fitting)
    report = Report(subject, findings, verdicts)
    if remaining := contents.list_remaining(target):
        report.facts["Stable"] = f"The loader still takes {', '.join(remaining)}"
    for library in contents.select_libraries(target):
        bridge = library.path.with_name(loader_jit.name_bridge(target.version))
        if library.defines(loader_jit.SETTINGS) and not bridge.exists():
            cause = loader_jit.explain_missing(library.label, str(bridge.parent), target.version)
            report.facts["XLA"] = jit_bridge.describe_absence(library.label, cause)
    return replace(report, lead=_choose_lead(report, target, required))
