"""What the doctor says of one library, wheel, folder, model, log or machine."""

from __future__ import annotations

from dataclasses import dataclass, field

from tfop.catalogue.findings import Finding
from tfop.check.linkage import Verdict

# The codes that mean another release. Most other findings then follow from that one.
OTHER_RELEASE = ["other-tensorflow", "wrong-soname"]


@dataclass(frozen=True)
class Report:
    subject: str
    findings: list[Finding]  # Of the whole.
    libraries: list[Verdict] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    lead: Finding | None = None  # The cause to fix first, said for the whole.

    @property
    def all_findings(self) -> list[Finding]:
        of_libraries = [finding for verdict in self.libraries for finding in verdict.findings]
        return self.findings + of_libraries
