"""Gates as JUnit XML, which CI systems show as tests."""

from xml.etree import ElementTree

from evalreport.common.wording import printable
from evalreport.report.sections import gates
from evalreport.result import Result, failed_gates


def render(result: Result) -> bytes:
    skipped = sum(gate.status == "skipped" for gate in result.gates)
    counts = {
        "tests": len(result.gates),
        "failures": len(failed_gates(result)),
        "errors": 0,
        "skipped": skipped,
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {k: str(n) for k, n in counts.items()}, name=printable(result.title)
    )
    for gate in result.gates:
        case = ElementTree.SubElement(
            suite, "testcase", classname="evalreport", name=printable(gates.name(gate, result))
        )
        if gate.status == "pass":
            ElementTree.SubElement(case, "system-out").text = printable(gate.reason)
        else:
            outcome = ElementTree.SubElement(
                case, "skipped" if gate.status == "skipped" else "failure", message=printable(gate.reason)
            )
            outcome.text = printable(gates.line(gate, result))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
