"""The report as JSON."""

import json
from dataclasses import asdict

from retrobench.harness.analysis.series import Series, SpeedChange
from retrobench.harness.display.report.cells import CellState, MachineState
from retrobench.harness.display.report.model import LabReport
from retrobench.harness.display.report.notices import Notice
from retrobench.harness.display.report.sections import Section

Json = dict[str, object]


def as_json(report: LabReport) -> str:
    whole = {
        "made_at": f"{report.made_at:%Y-%m-%dT%H:%M:%SZ}",
        "rows": len(report.frame),
        "verdict": asdict(report.headline),
        "questions": [{"question": ask, **asdict(each)} for ask, each in report.replies.items()],
        "news": [_news(each) for each in report.news],
        "machines": [_machine(each) for each in report.machines],
        "skipped": report.skipped,
        "benchmarks": [_section(each) for each in report.sections],
    }
    return json.dumps(whole, indent=2)


def _news(news: Notice) -> Json:
    return {
        "kind": news.kind,
        "alarm": news.alarm,
        "date": news.date,
        "cells": [cell.series.key._asdict() for cell in news.cells],
        "text": news.text,
        "notes": news.notes,
        "span": asdict(news.span) if news.span else None,
        "commits": news.commits,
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


def _section(section: Section) -> Json:
    return {
        "name": section.name,
        "note": section.note,
        "cells": [_cell(cell) for cell in (*section.cells, *section.retired)],
        "published": [each.model_dump(exclude_none=True) for each, _ in section.published],
    }


def _cell(cell: CellState) -> Json:
    return {
        "latest": asdict(cell.row),
        "verdict": cell.trend or None,
        "stale": cell.series.stale,
        "measure": cell.series.measure,
        "points": len(cell.series.points),
        "steps": [_step(cell.series, step) for step in cell.series.steps],
    }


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
