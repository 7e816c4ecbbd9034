"""The report as JSON."""

import json
from dataclasses import asdict

from retrobench.harness.analysis.comparison import Comparison
from retrobench.harness.analysis.filtering import Filter
from retrobench.harness.analysis.series import Series, SpeedChange
from retrobench.harness.analysis.state import CellState, MachineState
from retrobench.harness.display.report.model import LabReport
from retrobench.harness.display.report.notices import Notice
from retrobench.harness.display.report.sections import Section

Json = dict[str, object]


def as_json(report: LabReport, wanted: Filter) -> str:
    """The filter narrows `benchmarks` alone."""
    sections = [_section(each, wanted) for each in report.sections]
    whole = {
        "made_at": f"{report.made_at:%Y-%m-%dT%H:%M:%SZ}",
        "rows": len(report.frame),
        "verdict": asdict(report.headline),
        "questions": [{"question": ask, **asdict(each)} for ask, each in report.answers.items()],
        "news": [_notice(each) for each in report.notices],
        "machines": [_machine(each) for each in report.state.machines],
        "skipped": report.skipped,
        "benchmarks": [each for each in sections if each["cells"]],
    }
    return json.dumps(whole, indent=2)


def _notice(notice: Notice) -> Json:
    span = notice.first.span
    return {
        "kind": "mended" if notice.kind == "fixed" else notice.kind,  # the documented value
        "alarm": notice.first.severity == "bad",
        "severity": notice.first.severity or None,
        "date": notice.date,
        "subject": notice.subject,
        "cells": [key._asdict() for key in notice.keys],
        "text": notice.text,
        "notes": notice.notes,
        "span": asdict(span) if span else None,
        "commits": notice.commits,
    }


def _machine(machine: MachineState) -> Json:
    return {
        "target": machine.target,
        "machine": machine.name,
        "cells": len(machine.cells),
        "wrong": len(machine.wrong),
        "stale": machine.stale,
        "unreachable": bool(machine.off),
        "answered_at": machine.answered_at or None,
    }


def _section(section: Section, wanted: Filter) -> Json:
    return {
        "name": section.name,
        "note": section.note,
        "cells": [
            _cell(section, cell) for cell in (*section.cells, *section.retired) if wanted.takes(cell.key)
        ],
        "published": [each.model_dump(exclude_none=True) for each, _ in section.published],
    }


def _cell(section: Section, cell: CellState) -> Json:
    return {
        "latest": asdict(cell.row),
        "answer": cell.answer,
        "counts": cell.counts,
        "verdict": cell.trend or None,
        "over_baseline": _speed_up(section.against_baseline(cell)),
        "over_compiler": _speed_up(section.against_compiler(cell)),
        "stale": cell.series.stale,
        "measure": cell.series.measure,
        "points": len(cell.series.points),
        "steps": [_step(cell.series, step) for step in cell.series.steps],
    }


def _speed_up(comparison: Comparison | None) -> Json | None:
    if not (comparison and comparison.ratio):
        return None
    other = comparison.old.series.key
    return {"speed_up": 1 / comparison.ratio, "variant": other.variant, "toolchain": other.toolchain}


def _step(series: Series, step: SpeedChange) -> Json:
    return {
        "run_id": series.text("run_id", step.row),
        "span": {"good": series.text("commit", step.previous), "bad": series.text("commit", step.row)},
        "verdict": step.verdict,
        "before": step.before,
        "after": step.after,
        "ratio": step.ratio,
        "drift": step.drift,
    }
