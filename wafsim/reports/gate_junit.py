"""A gate's result as JUnit XML: a test case for each check. One without an answer is skipped."""

from xml.etree import ElementTree

from wafsim.analysis.gate.result import GateResult
from wafsim.model.display import printable
from wafsim.reports.gate_words import STATUSES, details, scope, setting_lines, short_path

_SUITE = "wafsim gate"
_MOST_LINES = 100


def gate_junit(result: GateResult) -> str:
    suites = ElementTree.Element("testsuites", name=_SUITE)
    suite = ElementTree.SubElement(suites, "testsuite", name=_SUITE)
    for check in result.checks:
        case = ElementTree.SubElement(suite, "testcase", classname="wafsim.gate", name=check.title)
        lines = _text([check.summary, *details(check, _MOST_LINES)])
        if check.fails:
            if placed := next((rule for rule in check.rules if rule.file), None):
                case.set("file", printable(short_path(placed.file)))
            failure = ElementTree.SubElement(
                case, "failure", message=check.summary, type=check.name
            )
            failure.text = lines
            continue
        if check.status in ("inconclusive", "not_checked"):
            why = f"{STATUSES[check.status].capitalize()}: {check.summary}"
            ElementTree.SubElement(case, "skipped", message=why)
        ElementTree.SubElement(case, "system-out").text = lines
    remarks = [scope(result), *setting_lines(result, _MOST_LINES), *result.notes]
    ElementTree.SubElement(suite, "system-out").text = _text(remarks)
    ElementTree.SubElement(suite, "system-err").text = _text(result.warnings)
    for element in (suites, suite):
        element.set("tests", str(len(result.checks)))
        element.set("failures", str(len(suite.findall("*/failure"))))
        element.set("errors", "0")
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    ElementTree.indent(suites)
    # In ASCII, so that it is right whatever the encoding of standard output.
    body = ElementTree.tostring(suites, "us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _text(lines: list[str]) -> str:
    """XML cannot hold control characters at all. Jenkins and GitLab attach a file for [[...]]."""
    return "\n".join(map(printable, lines)).replace("[[", "[\\x5b")
