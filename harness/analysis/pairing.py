"""Which rows `lab compare` sets against which."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from retrobench.harness.analysis import gaps
from retrobench.harness.analysis.answers import NewAnswer, new_answers
from retrobench.harness.analysis.comparison import Side
from retrobench.harness.analysis.filtering import Filter
from retrobench.harness.analysis.gaps import Gap
from retrobench.harness.analysis.noisy import WINDOW
from retrobench.harness.analysis.scope import COUNTED, Role, roles, scope_of
from retrobench.harness.analysis.series import Series, analyse
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.pipeline import lone_references
from retrobench.harness.model.cell import CellKey
from retrobench.harness.model.spelling import suggest
from retrobench.harness.results import load_results
from retrobench.harness.system import git

OVER_TIME = {"run": "run_id", "commit": "commit"}  # and their columns
KINDS = ("variant", "toolchain", "target", *OVER_TIME)

Pair = tuple[Side, Side]


class Pairing(NamedTuple):
    pairs: list[Pair]
    over_time: bool  # they are of two runs or commits
    gaps: list[Gap]


def recorded_pairs(lab: Lab, names: Sequence[str], by: str | None, chosen: Filter) -> Pairing:
    """The pairs that `lab compare` was asked for."""
    frame = load_results(lab.results)
    if frame.empty:
        raise UsageError(f"There are no results in {lab.results}. Make some with: lab run")
    # Here a series is stale if the lab's latest run has left it behind.
    history = analyse(frame, now=min(frame["started_at"].iloc[-1], datetime.now(UTC)))
    chosen.check([series.key for series in history], lab.results)
    wanted = [series for series in history if chosen.takes(series.key)]
    scope = scope_of(lab, history)
    role_of = roles(scope, history)
    newest = {series: int(series.rows[-1]) for series in wanted if role_of[series.key] in COUNTED}
    answers = new_answers(scope, history)
    taken_over = {series: _taken_over(series, answers.get(series.key, [])) for series in wanted}
    if names:
        kind = by or _kind_of(wanted, names, lab.folder)
        values = [_one_value(wanted, kind, name, lab.folder) for name in names]
        pairing = _named(wanted, kind, values, newest)
        changed = _changed_between(taken_over, OVER_TIME[kind], values) if pairing.over_time else []
        if not pairing.pairs and not changed:
            both = " and ".join([*names, "a later run"][:2])
            raise UsageError(f"No cell has results for both {both}. Run them with: lab run")
    else:
        pairing = Pairing(list(_latest_pairs(wanted, role_of)), True, _gaps_at(newest))
        changed = [series for series in newest if _came_last(series, taken_over[series])]
        if not pairing.pairs and not changed:
            raise UsageError("No cell has run twice yet, so there is nothing to compare. Repeat: lab run")
    pairing.gaps.extend(gaps.of_new_answer(series.key) for series in changed)
    if len(names) < 2 or not pairing.over_time:
        pairing.gaps.extend(gaps.in_latest_attempts(scope, chosen, newest))
    pairing.gaps.extend(_lone_references(history, pairing.pairs))
    return pairing


def _taken_over(series: Series, answers: Sequence[NewAnswer]) -> NewAnswer | None:
    """A new answer that no pair of the cell's own rows can show, as the old one was another cell's."""
    return answers[0] if answers and answers[0].previous not in series.rows else None


def _came_last(series: Series, answer: NewAnswer | None) -> bool:
    if answer is None:
        return False
    return series.text("run_id", answer.row) == series.text("run_id", series.answers[-1])


def _changed_between(
    answers: dict[Series, NewAnswer | None], column: str, values: Sequence[str]
) -> list[Series]:
    """The cells whose new answer came after one run or commit, and by the second if there is one."""
    changed = []
    for series, answer in answers.items():
        if answer:
            ends = [np.flatnonzero(series.columns.texts[column] == value)[-1] for value in values]
            if ends[0] < answer.row and all(answer.row <= end for end in ends[1:]):
                changed.append(series)
    return changed


def _lone_references(history: Sequence[Series], pairs: Sequence[Pair]) -> Iterator[Gap]:
    """What was compared with one need not be among the chosen cells."""
    references = {new.series.key for _, new in pairs if new.text("answer") == "reference"}
    names = {key.benchmark for key in references}
    kin = [series for series in history if series.key.benchmark in names and len(series.answers)]
    for row in lone_references([series.columns.row(int(series.answers[-1])) for series in kin]):
        if row.key in references:
            yield gaps.of_lone_reference(row)


def _gaps_at(rows: dict[Series, int]) -> list[Gap]:
    return list(gaps.in_rows([series.columns.row(row) for series, row in rows.items()]))


def _latest_pairs(lab: Sequence[Series], role_of: dict[CellKey, Role]) -> Iterator[Pair]:
    """Each series' latest answer against its latest right one before that.

    A wrong answer stays for as long as it counts in the verdict, however old it is. A speed drops out when it
    is stale, or when it was a trial with `--set` and its cell has since run with other parameters.
    """
    answered = [series for series in lab if len(series.answers)]
    latest_run = {}
    for series in sorted(answered, key=lambda each: each.answers[-1]):
        latest_run[series.key._replace(params="")] = series.text("run_id", series.answers[-1])
    for series in answered:
        last, role = int(series.answers[-1]), role_of[series.key]
        ok = series.columns.ok[last]
        superseded = series.text("run_id", last) != latest_run[series.key._replace(params="")]
        if ok and (series.stale or (superseded and role not in ("required", "optional"))):
            continue
        if role not in COUNTED and series.text("run_id", last) != series.text("run_id", -1):
            continue
        earlier = series.points[series.points < last].tolist()
        slow = series.slow_runs() if series.columns.timed[last] else []
        if slow:  # they only repeat each other, so the one before is the level that they left
            yield Side(series, [row for row in earlier if row < slow[0]][-WINDOW:]), Side(series, slow)
        elif earlier or not ok:
            yield Side(series, earlier[-1:] or [last]), Side(series, [last])


def _kind_of(lab: Sequence[Series], names: Sequence[str], folder: Path) -> str:
    """The first kind of thing that all the names are."""
    kinds = {name: [kind for kind in KINDS if _values(lab, kind, name, folder)] for name in names}
    for name, own in kinds.items():
        commit = None if own else git.commit_of(folder, name)
        if commit:
            raise UsageError(
                f"No result is of {name} ({commit[:10]}). Measure it with: lab compare --run {name}"
            )
        if not own:
            known = sorted({getattr(series.key, kind) for series in lab for kind in KINDS[:3]})
            runs = sorted(_known(lab, "run"))[-3:]
            raise UsageError(
                f"No result is of a run, commit, variant, toolchain or target called {name}. "
                + suggest(name, [*known, *runs])
            )
    for kind in KINDS:
        if all(kind in own for own in kinds.values()):
            return kind
    said = " and ".join(f"{name} is a {own[0]}" for name, own in kinds.items())
    raise UsageError(f"{said}. Name two things of one kind.")


def _named(lab: Sequence[Series], kind: str, values: Sequence[str], newest: dict[Series, int]) -> Pairing:
    """With one name, that run or commit against each series' latest. `newest` has those that count."""
    if kind not in OVER_TIME:
        if len(values) < 2:
            raise UsageError(f"{values[0]} is a {kind}. Name a second one to compare it with.")
        named = {series: row for series, row in newest.items() if getattr(series.key, kind) in values}
        pairs = list(_across(lab, kind, *values))
        return Pairing([*pairs, *_wrong_beside(pairs, named)], False, _gaps_at(named))
    column, old, new = OVER_TIME[kind], values[0], values[1] if len(values) > 1 else None
    if new:
        at_new = {series: series.rows[series.columns.texts[column][series.rows] == new] for series in lab}
        newest = {series: int(rows[-1]) for series, rows in at_new.items() if len(rows)}
    pairs = []
    for series in lab:
        rows = series.answers
        texts = series.columns.texts[column][rows]
        before = rows[texts == old].tolist()
        after = (rows[texts == new] if new else rows[-1:][texts[-1:] != old]).tolist()
        if before and after:
            pairs.append((Side(series, before), Side(series, after)))
    return Pairing([*pairs, *_wrong_beside(pairs, newest)], True, _gaps_at(newest))


def _wrong_beside(pairs: Sequence[Pair], newest: dict[Series, int]) -> Iterator[Pair]:
    """A wrong answer counts even if it has nothing to be set against."""
    paired = {side.series for pair in pairs for side in pair}
    for series, row in newest.items():
        latest = series.answers[series.answers <= row][-1:].tolist()
        if latest and series not in paired and not series.columns.ok[latest[0]]:
            yield Side(series, latest), Side(series, latest)


def _across(lab: Sequence[Series], kind: str, old: str, new: str) -> Iterator[Pair]:
    """Series that differ in that alone. Two targets may share no toolchain: then each meets the first."""
    free = dict.fromkeys(("target", "machine", "toolchain") if kind == "target" else (kind,), "")
    sides = [Side(series, series.answers[-1:].tolist()) for series in lab if len(series.answers)]
    olds: dict[object, list[Side]] = {}
    for side in sides:
        if getattr(side.series.key, kind) == old:
            olds.setdefault(side.series.key._replace(**free), []).append(side)
    for side in sides:
        key = side.series.key
        peers = olds.get(key._replace(**free))
        if getattr(key, kind) == new and peers:
            yield min(peers, key=_unlike(key.toolchain)), side


def _unlike(toolchain: str) -> Callable[[Side], tuple[bool, bool]]:
    return lambda side: (side.series.stale, side.series.key.toolchain != toolchain)


def _one_value(lab: Sequence[Series], kind: str, name: str, folder: Path) -> str:
    values = _values(lab, kind, name, folder)
    if not values:
        raise UsageError(
            f"No result is of a {kind} called {name}. {suggest(name, sorted(_known(lab, kind))[-9:])}"
        )
    if len(values) > 1:
        raise UsageError(
            f"{name} could be {len(values)} {kind}s, such as {' or '.join(values[-2:])}. Give more of it."
        )
    return values[0]


def _values(lab: Sequence[Series], kind: str, name: str, folder: Path) -> list[str]:
    """A run or commit may be cut short, and a commit may have any name that git knows."""
    known = _known(lab, kind)
    if name in known or kind not in OVER_TIME:
        return [name] if name in known else []
    if kind == "run":
        return sorted(each for each in known if len(name) >= 8 and each.startswith(name))
    stem = name.removesuffix("-dirty")
    start = git.commit_of(folder, stem) or stem.lower()
    commits = sorted(each for each in known if len(start) >= 4 and each.startswith(start))
    return [each for each in commits if each.endswith("-dirty") == (stem != name)]


def _known(lab: Sequence[Series], kind: str) -> set[str]:
    if kind not in OVER_TIME:
        return {getattr(series.key, kind) for series in lab}
    return {text for series in lab for text in series.columns.texts[OVER_TIME[kind]][series.rows]}
