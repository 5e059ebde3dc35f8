"""The report as JUnit XML, with one test case a rule."""

from xml.etree import ElementTree

from replayspec.conformance.report.cases import OTHER_CAUSES, other_case, rule_case
from replayspec.conformance.report.overview import harm, headline, sections, whereabouts
from replayspec.conformance.report.record import Report
from replayspec.spec.text import printable


def junit_xml(report: Report) -> str:
    """A case fails if a cause that fails the run breaks its rule. Others pass or are skipped."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=f"replayspec {printable(report.target)}")
    facts = {"verdict": harm(report)}
    for number, cause in sections(report).all.items():
        facts[f"cause {number}"] = f"{headline(cause)} ({cause.level}: {whereabouts(cause)})"
    facts |= {name: str(getattr(report, name)) for name in ("spec_version", "seed", "effort")}
    properties = ElementTree.SubElement(suite, "properties")
    for name, value in facts.items():
        ElementTree.SubElement(properties, "property", name=name, value=value)
    cases = {result.rule: rule_case(report, result) for result in report.results}
    if (other := other_case(report, cases)).outcome == "failed":
        cases[OTHER_CAUSES] = other
    for name, case in cases.items():
        element = ElementTree.SubElement(suite, "testcase", classname=name.split("-")[0], name=name)
        if case.outcome != "passed":
            tag = "failure" if case.outcome == "failed" else "skipped"
            ElementTree.SubElement(element, tag, message=case.message).text = case.account
    suite.set("tests", str(len(cases)))
    suite.set("errors", "0")
    for attribute, tag in (("failures", "failure"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
