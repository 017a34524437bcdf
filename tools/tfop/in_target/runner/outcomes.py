"""What became of each test, and the JUnit report that says so."""

from __future__ import annotations

import re
from dataclasses import dataclass
from xml.etree import ElementTree

PASSED, SKIPPED, FAILURE, ERROR = "passed", "skipped", "failure", "error"
# A method of tf.test.TestCase that every framework takes for a test.
TENSORFLOWS_HELPER = "test_session"
# pytest sets this variable while a test runs. A run of pytest that starts then is the test's own.
IN_A_TEST = "PYTEST_CURRENT_TEST"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Outcome:
    owner: str  # The test's module and class, with dots.
    name: str
    status: str = PASSED
    text: str = ""
    seconds: float = 0

    @property
    def has_failed(self) -> bool:
        return self.status in (FAILURE, ERROR)

    def update(self, status: str, text: str = "") -> None:
        """Records how one part of the test ended. No later part undoes a failure."""
        if not self.has_failed:
            self.status, self.text = status, text


RECORDED: list[Outcome] = []


def start(owner: str, name: str) -> Outcome:
    RECORDED.append(Outcome(owner, name))
    return RECORDED[-1]


def list_tests() -> list[Outcome]:
    return [one for one in RECORDED if one.name != TENSORFLOWS_HELPER or one.has_failed]


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def write_report(path: str, name: str) -> None:
    tests, root = list_tests(), ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=_clean(name), tests=str(len(tests)))
    suite.set("time", f"{sum(test.seconds for test in tests):.3f}")
    for key, status in (("failures", FAILURE), ("errors", ERROR), ("skipped", SKIPPED)):
        suite.set(key, str(sum(test.status == status for test in tests)))
    for test in tests:
        names = {"classname": _clean(test.owner), "name": _clean(test.name)}
        case = ElementTree.SubElement(suite, "testcase", names, time=f"{test.seconds:.3f}")
        if test.status != PASSED:
            text = _clean(test.text).strip()
            ElementTree.SubElement(case, test.status, message=text.rpartition("\n")[2]).text = text
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)
