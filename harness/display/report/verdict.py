"""The morning's three questions, and a headline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from retrobench.harness.display.formatting import counted
from retrobench.harness.display.report.cells import CellState, MachineState
from retrobench.harness.display.report.notices import Notice, Span

Tone = Literal["good", "warn", "bad", "plain"]

QUESTIONS = ("Did every machine give the right answer?", "Did anything get slower?", "Which commit did it?")


@dataclass(frozen=True)
class Statement:
    tone: Tone
    words: str
    detail: str = ""


def headline(machines: Sequence[MachineState], news: Sequence[Notice]) -> Statement:
    if not machines:
        return Statement("plain", "No results yet", "To make some: lab run")
    alarms = {
        "wrong answer": _count(news, "wrong"),
        "failed cell": _count(news, "failed"),
        "slowdown": _count(news, "slower"),
    }
    silences = {
        "stale machine": sum(each.stale for each in machines),
        "unreachable machine": sum(bool(each.off) and not each.stale for each in machines),
    }
    if words := ", ".join(counted(count, noun) for noun, count in (alarms | silences).items() if count):
        return Statement("bad" if any(alarms.values()) else "warn", words)
    return Statement("good", "Every answer is right")


def replies(machines: Sequence[MachineState], news: Sequence[Notice]) -> dict[str, Statement]:
    if not machines:
        return {}
    cells = [cell for machine in machines for cell in machine.cells]
    return dict(zip(QUESTIONS, (_right(machines, cells), _slower(cells, news), _culprit(news)), strict=True))


def _count(news: Sequence[Notice], kind: str, *, fresh: bool = True) -> int:
    return len({cell for each in news if (each.kind, each.fresh) == (kind, fresh) for cell in each.cells})


def _right(machines: Sequence[MachineState], cells: Sequence[CellState]) -> Statement:
    if wrong := sum(len(each.wrong) for each in machines):
        where = ", ".join(dict.fromkeys(each.target for each in machines if each.wrong))
        return Statement("bad", "No", f"Not right: {wrong:,} of {counted(len(cells), 'cell')}, on {where}.")
    if silent := [f"{each.target} is {each.state}" for each in machines if each.stale or each.off]:
        return Statement(
            "warn", "Not all answered", f"{'; '.join(silent)}.{' No answer is wrong.' * bool(cells)}"
        )
    near = sum(not cell.row.bit_exact for cell in cells)
    how = f"{len(cells) - near:,} bit-exact, {near:,} in tolerance" if near else "bit-exact"
    return Statement(
        "good", "Yes", f"{counted(len(cells), 'cell')} on {counted(len(machines), 'machine')}: {how}."
    )


def _slower(cells: Sequence[CellState], news: Sequence[Notice]) -> Statement:
    compared = counted(sum(bool(cell.trend) for cell in cells), "cell")
    others = {
        "faster": _count(news, "faster"),
        "unconfirmed": _count(news, "unconfirmed"),
        "slower earlier in the week": _count(news, "slower", fresh=False),
    }
    rest = ", ".join(f"{count:,} {what}" for what, count in others.items() if count)
    if slower := _count(news, "slower"):
        return Statement("bad", "Yes", f"Of {compared} compared: {slower:,} slower{rest and ', '}{rest}.")
    if not any(cell.trend for cell in cells):
        return Statement("plain", "Too early to say", "It takes two runs to compare.")
    detail = f"Of {compared} compared: {rest or 'no change in the latest run'}."
    if others["slower earlier in the week"]:
        return Statement("warn", "Not in the latest run", detail)
    return (
        Statement("plain", "Nothing certain", detail)
        if others["unconfirmed"]
        else Statement("good", "No", detail)
    )


def _culprit(news: Sequence[Notice]) -> Statement:
    alarms = [each for each in news if each.alarm] or [each for each in news if each.kind == "slower"]
    if not alarms:
        return Statement("plain", "None to blame", "No answer is wrong, and no slowdown is certain.")
    tone: Tone = "bad" if alarms[0].alarm else "warn"
    leads = [(each, each.span) for each in alarms if each.span]
    if not leads:
        return Statement(tone, "Not known", "There is no earlier good run with a commit to start from.")
    first, span = leads[0]
    words, detail = _blame(span, first.commits)
    if first.edits:
        detail += f" The {' and '.join(dict.fromkeys(edit.what for edit in first.edits))} changed then."
    if others := len({each for _, each in leads}) - 1:
        detail += f" See {counted(others, 'more suspect')} below."
    return Statement(tone, words, detail)


def _blame(span: Span, commits: Sequence[str]) -> tuple[str, str]:
    if span.good.removesuffix("-dirty") == span.bad.removesuffix("-dirty"):
        cause = "uncommitted edits" if span.dirty else "the compiler and the machine"
        return "No new commit", f"Both runs were at {span.bad[:10]}: look at {cause}."
    doubt = " There were uncommitted edits too." * span.dirty
    if len(commits) == 1:
        name, _, subject = commits[0].partition(" ")
        return name, f"“{subject}”.{doubt}"
    among = f"One of {counted(len(commits), 'commit')}" if commits else "A commit in this range"
    return str(span), f"{among}; lab bisect finds it.{doubt}"
