"""Writes JUnit XML, which CI systems show as the results of tests.

The format has no standard. This keeps to Jenkins's schema, junit-10.xsd, and to what GitLab reads.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from aspx._wording import shown

FAILURE, ERROR = "failure", "error"


class Case(NamedTuple):
    """A test. Its `fault` is `FAILURE`, `ERROR`, or None if it passed. The `lines` have its whole story."""

    name: str
    fault: str | None
    message: str
    lines: Sequence[str]
    seconds: float


def xml_text(suite_name: str, cases: Sequence[Case], properties: Mapping[str, str]) -> str:
    """Write one suite of tests. All text goes through `shown`, since XML cannot hold control characters."""
    faults = [case.fault for case in cases]
    totals = {
        "name": shown(suite_name),
        "tests": str(len(cases)),
        "failures": str(faults.count(FAILURE)),
        "errors": str(faults.count(ERROR)),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped="0")
    listed = SubElement(suite, "properties")
    for name, value in properties.items():
        SubElement(listed, "property", name=shown(name), value=shown(value))

    for case, name in zip(cases, _distinct(shown(case.name) for case in cases), strict=True):
        test = SubElement(suite, "testcase", classname=totals["name"], name=name, time=f"{case.seconds:.3f}")
        if case.fault is None:
            story = SubElement(test, "system-out")
        else:
            story = SubElement(test, case.fault, message=shown(case.message))
        story.text = "\n".join(map(shown, filter(None, case.lines)))

    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _distinct(names: Iterable[str]) -> list[str]:
    """Number any name that is repeated. GitLab shows one test of a name, and could hide a failure."""
    found: list[str] = []
    for name in names:
        numbered = name
        count = 1
        while numbered in found:
            count += 1
            numbered = f"{name} ({count})"
        found.append(numbered)
    return found
