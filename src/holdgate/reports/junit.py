"""junit.xml: a case for each gate."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from holdgate.gates.outcome import Outcome
from holdgate.phrases import figure, printable
from holdgate.reports.outline import overruled_line, requirement


def report_junit(outcome: Outcome) -> str:
    times = Counter(gate.verdict for gate in outcome.gates)
    times["FAIL"] += bool(outcome.overruled) + outcome.withheld
    # An undecided gate blocks the release, so CI must show it as a failure too.
    totals = {"tests": times.total(), "failures": times["FAIL"] + times["INCONCLUSIVE"], "skipped": times["SKIPPED"]}
    attributes = {key: str(number) for key, number in totals.items()} | {"errors": "0"}
    suites = Element("testsuites", attributes, name="holdgate")
    suite = SubElement(suites, "testsuite", attributes, name=f"holdgate {outcome.split}")
    for gate in outcome.gates_by_urgency():
        name = printable(f"{gate.subject}: {requirement(gate)}")
        case = SubElement(suite, "testcase", classname=f"holdgate.{outcome.split}.{gate.metric}", name=name)
        message = printable(f"{figure(gate.value, gate.threshold)}: {gate.reason}")
        if gate.verdict == "SKIPPED":
            SubElement(case, "skipped", message=gate.reason)
        elif gate.verdict != "PASS":
            SubElement(case, "failure", type=gate.verdict, message=message).text = f"{gate.verdict} {message}"
    if outcome.withheld:
        case = SubElement(suite, "testcase", classname=f"holdgate.{outcome.split}", name="the gates are met")
        SubElement(case, "failure", type="FAIL", message=outcome.reason)
    if outcome.overruled:
        case = SubElement(suite, "testcase", classname=f"holdgate.{outcome.split}", name="no other verdict stands")
        SubElement(case, "failure", type="FAIL", message=overruled_line(outcome.overruled))
    indent(suites)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(suites, encoding="unicode") + "\n"
