"""One target's part of `lab check`."""

import textwrap

from rich.console import Console
from rich.text import Text

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import CellError
from retrobench.harness.execution.plan import attached_elsewhere
from retrobench.harness.model.job import Finding


def check_target(console: Console, lab: Lab, name: str, *, named: bool) -> bool:
    """Show each finding as it comes. False if the target was wanted and something failed."""
    driver = lab.driver(name)
    console.print(name, style="bold")
    elsewhere = attached_elsewhere(driver)
    if elsewhere and not named:
        _show(console, "skipped", "yellow", elsewhere)
        return True
    toolchains = lab.toolchains(name)
    present = [each for each in toolchains if not driver.missing(each)]
    fatal = named and not present
    for reason in dict.fromkeys(filter(None, map(driver.missing, toolchains))):
        _show(console, *(("FAILED", "bold red") if fatal else ("skipped", "yellow")), reason)
    if not present:
        return not fatal
    usable = True
    try:
        for finding in driver.check(present):
            usable &= _show_finding(console, finding)
    except CellError as error:
        usable = _show_finding(console, Finding("contact", False, str(error)))
    console.print(f"  {name} is {'usable' if usable else 'not usable as it stands'}.")
    return usable


def _show_finding(console: Console, finding: Finding) -> bool:
    verdict = ("ok", "green") if finding.ok else ("FAILED", "bold red")
    _show(console, *verdict, f"{finding.subject}: {finding.text}")
    return finding.ok


def _show(console: Console, verdict: str, style: str, text: str) -> None:
    console.print(Text(f"  {verdict:7}", style), textwrap.indent(text, " " * 10).lstrip(), soft_wrap=True)
