"""The audit of a folder or an unpacked wheel."""

from __future__ import annotations

import contextlib
import dataclasses
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tfop import pins, releases
from tfop.audit import library as single
from tfop.audit.findings import Finding, finding
from tfop.audit.loader import Loader
from tfop.audit.vintage import STABLE
from tfop.binary import contents, elf
from tfop.facts import DynamicLinker, TensorFlow
from tfop.record import Build
from tfop.util.files import read


@dataclass(frozen=True)
class Report:
    subject: str
    findings: list[Finding]  # Of the whole.
    libraries: list[single.Verdict] = dataclasses.field(default_factory=list)
    facts: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def all_findings(self) -> list[Finding]:
        return self.findings + [each for verdict in self.libraries for each in verdict.findings]


def bundled_tensorflow(root: Path, paths: list[Path]) -> list[Finding]:
    names = [str(path.relative_to(root)) for path in paths if single.is_tensorflow(path.name)]
    cause = "It holds a copy of TensorFlow. Ops that register with the copy never appear."
    return [finding("bundled-tensorflow", cause, names)] if names else []


def impostors(root: Path) -> list[Finding]:
    return [single.not_a_library(*pair) for pair in contents.impostors(root).items()]


def _loose_pin(metadata: Path, covered: int) -> list[Finding]:
    listed = []
    for line in HeaderParser().parsestr(read(metadata)).get_all("Requires-Dist", []):
        with contextlib.suppress(InvalidRequirement):
            listed.append(Requirement(line))
    listed = [each for each in listed if pins.is_tensorflow(each.name)]
    if not listed:
        return [finding("loose-pin", "It requires no TensorFlow, so pip installs it beside any.")]
    loose = [str(each) for each in listed if pins.releases_admitted(each) > covered]
    cause = "It admits TensorFlow releases that its libraries were not built for."
    return [finding("loose-pin", cause, loose)] if loose else []


def _record_findings(builds: list[Build], target: TensorFlow) -> list[Finding]:
    fitting = [build for build in builds if build.fits(target.version, target.cxx11_abi)]
    if builds and not fitting:
        versions = ", ".join(str(STABLE) if each.stable_abi else each.tensorflow for each in builds)
        cause = f"It records TensorFlow {versions}, so its loader refuses {target.version}."
        return [finding("other-tensorflow", cause)]
    return [
        finding(
            "cuda-mismatch",
            f"Its kernels were built with CUDA {cuda.toolkit} for a TensorFlow on CUDA "
            f"{cuda.tensorflow}, and may launch wrongly.",
        )
        for build in fitting
        if (cuda := build.cuda) and cuda.mismatch_allowed
    ]


def audit(
    target: TensorFlow,
    linker: DynamicLinker,
    root: Path,
    subject: str,
    is_wheel: bool,
    with_gpus: bool = False,
) -> Report:
    builds = contents.builds(root)
    libraries = contents.libraries(root, target)
    paths = [library.path for library in libraries]
    loader = Loader(target, linker, root=root if is_wheel else None)
    # A folder may be an environment, where TensorFlow's own libraries are no copies.
    installed = Path(target.framework).parent.resolve()
    paths = [path for path in paths if installed not in path.resolve().parents]
    own = [
        each
        for each in libraries
        if each.path in paths and not single.is_tensorflow(each.path.name)
    ]
    verdicts = {
        library.path: single.audit(loader, library, paths, with_gpus=with_gpus) for library in own
    }
    # A helper may rely on the runpath or the symbols of the library that loads it.
    for library in own:
        if verdicts[library.path].loads:
            for helper in loader.scope(library).libraries:
                _excuse(verdicts, helper)
    findings = bundled_tensorflow(root, paths) + _record_findings(builds, target)
    findings += impostors(root)
    metadata = sorted(root.glob("*.dist-info/METADATA"))
    uses_cxx = any("10tensorflow" in symbol.name for each in own for symbol in each.imports)
    if is_wheel and metadata and uses_cxx:
        covered = {releases.release(build.tensorflow) for build in builds}
        findings += _loose_pin(metadata[0], max(len(covered), 1))
    return Report(subject, findings, list(verdicts.values()))


def _excuse(verdicts: dict[Path, single.Verdict], helper: elf.Library) -> None:
    path = Path(helper.path).resolve()
    if path in verdicts and not verdicts[path].loads and not single.registers_ops(helper):
        verdicts[path] = dataclasses.replace(verdicts[path], loads=True, findings=[])
