"""The report as JUnit XML, with one test case a rule."""

from xml.etree import ElementTree

from replayspec.conformance.report.failure import failure_text, now_passing_text
from replayspec.conformance.report.record import Report
from replayspec.spec.rules.registry import RULES
from replayspec.spec.text import printable


def junit_xml(report: Report) -> str:
    """A case fails exactly if its rule fails the run. Any other that did not pass is skipped."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=f"replayspec {printable(report.target)}")
    properties = ElementTree.SubElement(suite, "properties")
    for name in ("spec_version", "seed", "effort"):
        ElementTree.SubElement(properties, "property", name=name, value=str(getattr(report, name)))
    for result in report.results:
        case = ElementTree.SubElement(
            suite, "testcase", classname=RULES[result.rule].group, name=result.rule
        )
        message = printable(f"{result.status}: {result.message}")
        if result.now_passing and result.status != "failed":
            message = now_passing_text(result)
        if result.fails_run(report.strict):
            ElementTree.SubElement(case, "failure", message=message).text = failure_text(result)
        elif result.status != "passed":
            ElementTree.SubElement(case, "skipped", message=message).text = failure_text(result)
    suite.set("tests", str(len(report.results)))
    suite.set("errors", "0")
    for attribute, tag in (("failures", "failure"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
