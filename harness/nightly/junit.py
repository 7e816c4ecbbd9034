"""The night as JUnit XML, one test case for each cell."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import Row

TAGS = {"ok": None, "mismatch": "failure", "slower": "failure", "skipped": "skipped"}  # the rest are errors
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(file: Path, rows: Sequence[Row], slower: Mapping[CellKey, str], troubles: Sequence[str]) -> None:
    suite = Element("testsuite", name="lab nightly")
    for row in rows:
        name = f"{row.variant} ({row.toolchain}) {row.params}"
        regression = slower.get(row.key)
        status, text = ("slower", regression) if regression else (row.status, row.detail)
        _add_case(suite, f"{row.benchmark}.{row.target}", name, status, text)
    for number, trouble in enumerate(troubles, 1):
        _add_case(suite, "lab", f"trouble {number}", "trouble", trouble)
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counts.items()}
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    file.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


def _add_case(suite: Element, group: str, name: str, status: str, text: str) -> None:
    group, name, text = (NOT_IN_XML.sub("?", each) for each in (group, name, text))
    case = SubElement(suite, "testcase", classname=group, name=name)
    if tag := TAGS.get(status, "error"):
        SubElement(case, tag, type=status, message=text.partition("\n")[0]).text = text
