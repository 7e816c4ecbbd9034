"""The night as JUnit XML, one test case for each cell."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from retrobench.harness.display.formatting import NOT_IN_XML, answer
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import Row

PASSES = ("bit-exact", "in tolerance", "checked")
TAGS = {  # anything else that is no pass is an error
    "mismatch": "failure",
    "slower": "failure",
    "new answer": "failure",
    "skipped": "skipped",
    "unchecked": "skipped",
    "reference": "skipped",
}
NOT_JUDGED = {
    "unchecked": "unchecked: its answer was compared with nothing.",
    "reference": "reference: the other cells are compared with this one.",
}


def write(
    file: Path, rows: Sequence[Row], alerts: Mapping[CellKey, tuple[str, str]], errors: Sequence[str]
) -> None:
    """`alerts` holds a kind and a message for each cell that is ok and still fails."""
    suite = Element("testsuite", name="lab nightly")
    for row in rows:
        name = f"{row.variant} ({row.toolchain}) {row.params}"
        status, text = alerts.get(row.key) or _outcome(row)
        _add_case(suite, f"{row.benchmark}.{row.target}", name, status, text)
    for number, error in enumerate(errors, 1):
        _add_case(suite, "lab", f"trouble {number}", "trouble", error)
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    file.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


def _outcome(row: Row) -> tuple[str, str]:
    if row.is_untimed:
        return "unchecked", f"it has no speed: {row.detail}"
    return answer(row), NOT_JUDGED.get(answer(row)) or row.detail


def _add_case(suite: Element, group: str, name: str, status: str, text: str) -> None:
    group, name, text = (NOT_IN_XML.sub("?", each) for each in (group, name, text))
    case = SubElement(suite, "testcase", classname=group, name=name)
    if status not in PASSES:
        tag = TAGS.get(status, "error")
        SubElement(case, tag, type=status, message=text.partition("\n")[0]).text = text
