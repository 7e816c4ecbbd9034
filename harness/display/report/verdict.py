"""The headline, and the answers to three questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from retrobench.harness.analysis.commits import Span
from retrobench.harness.analysis.events import Event
from retrobench.harness.analysis.state import CellState, LabState, MachineState
from retrobench.harness.display.formatting import counted
from retrobench.harness.display.report.notices import BLAMED, Notice, date_of
from retrobench.harness.display.rows import grouped

Tone = Literal["good", "warn", "bad", "plain"]

QUESTIONS = ("Did every machine give the right answer?", "Did anything get slower?", "Which commit did it?")
NOUNS = {
    "wrong": "wrong answer",
    "failed": "failed cell",
    "new answer": "changed reference answer",
    "slower": "slowdown",
    "skipped": "skipped cell",
    "stale": "stale cell",
    "unchecked": "unchecked cell",
}
GAPS = ("error", "unreachable", "skipped", "stale", "not run")  # some cell has no answer for today


@dataclass(frozen=True)
class VerdictLine:
    tone: Tone
    words: str
    detail: str = ""


def headline(state: LabState, events: Sequence[Event]) -> VerdictLine:
    alerts = [event for event in events if event.severity]
    if not state.cells and all(event.kind == "not run" for event in alerts):
        return VerdictLine("plain", "No results yet", "To make some: lab run")
    if alerts:
        return VerdictLine(
            "bad" if alerts[0].severity == "bad" else "warn", _summed_up(alerts), _left_out(state)
        )
    if not any(cell.counts for cell in state.cells):
        return VerdictLine("plain", "Nothing that the lab is set to run has results", "See: lab list")
    return VerdictLine("good", "Every answer is right", _left_out(state))


def answers(state: LabState, events: Sequence[Event], notices: Sequence[Notice]) -> dict[str, VerdictLine]:
    if not (state.cells or state.machines):
        return {}
    cells = [cell for cell in state.cells if cell.counts]
    recent = [event for event in events if event.recent]
    found = _all_right(state, cells, events), _any_slower(cells, recent), _culprit(notices)
    return dict(zip(QUESTIONS, found, strict=True))


def tally(cells: Sequence[CellState]) -> str:
    counts = Counter(cell.answer for cell in cells)
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())) or "no answer yet"


def machine_states(machine: MachineState, events: Sequence[Event]) -> list[str]:
    """The kinds of its alerts, apart from speed; or else "right"."""
    kinds = [e.kind for e in events if e.severity and e.key and e.key[3:5] == (machine.target, machine.name)]
    states = [kind for kind in kinds if kind != "slower"]
    if not states and all(cell.answer == "reference" for cell in machine.cells):
        return ["reference"]
    if any(event.subject for event in events if event.kind == "error") and not states:
        return ["last right"]  # what should have run on it cannot even be listed
    return list(dict.fromkeys(states)) or ["right"]


def _summed_up(alerts: Sequence[Event]) -> str:
    phrases = []
    for (kind, severity), own in grouped(alerts, lambda event: (event.kind, event.severity)).items():
        cells = len({event.key for event in own})
        if kind == "error":
            names = dict.fromkeys(event.key.benchmark if event.key else event.subject for event in own)
            phrases += [
                "lab nightly had an error" if n == "lab nightly" else f"{n} did not run" for n in names
            ]
        elif kind == "unreachable":
            phrases.append(counted(len({e.key.target for e in own if e.key}), "unreachable machine"))
        elif kind == "not run":
            phrases.append(f"{counted(cells, 'cell')} not run yet")
        elif (kind, severity) == ("slower", "warn"):
            phrases.append(f"{'still' if phrases else 'Still'} slower since {_earliest(own)}")
        else:
            phrases.append(counted(cells, NOUNS[kind]))
    return ", ".join(phrases)


def _left_out(state: LabState) -> str:
    failed = sum(not cell.counts and not cell.ok for cell in state.cells)
    return f"Left out: {counted(failed, 'failed cell')} that the lab is not set to run." if failed else ""


def _earliest(events: Sequence[Event]) -> str:
    first = min(events, key=lambda event: event.row or 0)
    return date_of(first, first.row)


def _all_right(state: LabState, cells: Sequence[CellState], events: Sequence[Event]) -> VerdictLine:
    wrong = [cell for cell in cells if not cell.ok]
    if wrong:
        where = ", ".join(dict.fromkeys(cell.key.target for cell in wrong))
        return VerdictLine(
            "bad", "No", f"Not right: {len(wrong):,} of {counted(len(cells), 'cell')}, on {where}."
        )
    gaps = [event for event in events if event.kind in GAPS]
    if gaps:
        why = gaps[0].detail.partition("\n")[0][:300] if gaps[0].kind == "error" else ""
        return VerdictLine("warn", "Not all answered", why or f"{_summed_up(gaps)}. No answer is wrong.")
    if not cells:
        return VerdictLine("plain", "None has run")
    how = f"{counted(len(cells), 'cell')} on {counted(len(state.machines), 'machine')}: {tally(cells)}."
    if any(event.kind == "new answer" and event.severity for event in events):
        return VerdictLine("warn", "The reference changed", how)
    if any(event.kind == "unchecked" for event in events):
        return VerdictLine("warn", "Not all were checked", how)
    return VerdictLine("good", "Yes", how)


def _any_slower(cells: Sequence[CellState], events: Sequence[Event]) -> VerdictLine:
    lasting = [event for event in events if event.kind == "slower" and event.severity == "warn"]
    counts = {
        "slower": sum(cell.trend == "slower" for cell in cells),
        "still slower": len({event.key for event in lasting}),
        "faster": sum(cell.trend == "faster" for cell in cells),
        "unconfirmed": sum(event.kind == "unconfirmed" for event in events),
        "slower for a time": len({e.key for e in events if e.kind == "slower" and not e.severity}),
    }
    compared = sum(bool(cell.trend) for cell in cells)
    found = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    detail = f"Of {counted(len(cells), 'cell')}: {found}."
    if counts["slower"]:
        return VerdictLine("bad", "Yes", detail)
    if lasting:
        return VerdictLine("warn", f"Still slower since {_earliest(lasting)}", detail)
    if counts["unconfirmed"]:
        return VerdictLine("plain", "Nothing certain", detail)
    if counts["slower for a time"]:
        undone = all(event.undone for event in events if event.kind == "slower")
        return (
            VerdictLine("good", "Not now", detail) if undone else VerdictLine("plain", "Earlier, yes", detail)
        )
    if cells and not any(cell.ok for cell in cells):
        return VerdictLine("plain", "Cannot say", "A wrong answer has no speed.")
    if not compared:
        return VerdictLine("plain", "Too early to say", "It takes two runs, on one emulator, to compare.")
    return VerdictLine("good", "No", f"Of {counted(compared, 'cell')} compared: {found or 'no change'}.")


def _culprit(notices: Sequence[Notice]) -> VerdictLine:
    alerts = [notice for notice in notices if notice.first.severity and notice.kind in BLAMED]
    if not alerts:
        return VerdictLine("plain", "None to blame", "No answer is wrong, and no slowdown stands.")
    tone: Tone = "bad" if alerts[0].first.severity == "bad" else "warn"
    leads = [(notice, notice.first.span) for notice in alerts if notice.first.span]
    if not leads:
        return VerdictLine(tone, "Not known", "There is no earlier good run with a commit to start from.")
    first, span = leads[0]
    words, detail = _blame(span, first)
    if first.first.edits:
        detail += f" The {' and '.join(dict.fromkeys(edit.what for edit in first.first.edits))} changed then."
    others = len({each for _, each in leads}) - 1
    if others:
        detail += f" See {counted(others, 'more suspect')} below."
    return VerdictLine(tone, words, detail)


def _blame(span: Span, notice: Notice) -> tuple[str, str]:
    if span.one_commit:
        cause = "uncommitted edits" if span.dirty else "the compiler and the machine"
        return "No new commit", f"Both runs were at {span.bad[:10]}: look at {cause}."
    if notice.suspects and notice.suspects.other_branch:
        return "The runs are on different branches", f"{span.bad[:10]} does not follow from {span.good[:10]}."
    commits, doubt = notice.commits, " There were uncommitted edits too." * span.dirty
    if len(commits) == 1:
        name, _, subject = commits[0].partition(" ")
        return name, f"“{subject}”.{doubt}"
    among = f"One of {counted(len(commits), 'commit')}" if commits else "A commit in this range"
    return str(span), f"{among}; lab bisect finds it.{doubt}"
