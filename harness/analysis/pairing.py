"""Which rows `lab compare` sets against which."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from retrobench.harness.analysis.comparison import Side
from retrobench.harness.analysis.series import Series, analyse
from retrobench.harness.errors import UsageError
from retrobench.harness.model.spelling import pick, suggest
from retrobench.harness.results import load_results
from retrobench.harness.system import git

OVER_TIME = {"run": "run_id", "commit": "commit"}  # and their columns
KINDS = ("variant", "toolchain", "target", *OVER_TIME)

Pair = tuple[Side, Side]


def chosen_series(folder: Path, **filters: Sequence[str]) -> list[Series]:
    """The series that pass the filters. Stale here means left behind by the latest run."""
    frame = load_results(folder)
    if frame.empty:
        raise UsageError(f"There are no results in {folder}. Make some with: lab run")
    for field, names in filters.items():
        for name in names:
            pick(field, name, dict.fromkeys(frame[field].unique()), folder)
        frame = frame[frame[field].isin(names)] if names else frame
    return analyse(frame, now=frame["started_at"].max())


def latest_pairs(lab: Sequence[Series]) -> Iterator[Pair]:
    """Each series' latest answer against its latest right one before that.

    A trial with `--set` drops out once its cell has run again with other parameters.
    """
    answered = sorted(
        ((last, series) for series in lab if (last := series.last_answer) is not None), key=itemgetter(0)
    )
    latest_run = {series.key._replace(params=""): series.text("run_id", last) for last, series in answered}
    for last, series in sorted(answered, key=lambda each: each[1].key):
        if not series.stale and series.text("run_id", last) == latest_run[series.key._replace(params="")]:
            earlier = series.points[series.points < last].tolist()
            if earlier or series.text("status", last) != "ok":
                yield Side(series, earlier[-1:] or [last]), Side(series, [last])


def kind_of(lab: Sequence[Series], names: Sequence[str], folder: Path) -> str:
    """The first kind of thing that all the names are."""
    kinds = {name: [kind for kind in KINDS if _values(lab, kind, name, folder)] for name in names}
    for name, own in kinds.items():
        if not own and (commit := git.commit_of(folder, name)):
            raise UsageError(f"No result is of {name} ({commit[:10]}). Check it out and run: lab run")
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


def named_pairs(lab: Sequence[Series], kind: str, names: Sequence[str], folder: Path) -> Iterator[Pair]:
    """With one name, that run or commit against each series' latest."""
    values = [_one_value(lab, kind, name, folder) for name in names]
    if kind in OVER_TIME:
        return _over_time(lab, OVER_TIME[kind], *values)
    if len(values) < 2:
        raise UsageError(f"{names[0]} is a {kind}. Name a second one to compare it with.")
    return _across(lab, kind, *values)


def _over_time(lab: Sequence[Series], column: str, old: str, new: str | None = None) -> Iterator[Pair]:
    for series in lab:
        rows = series.rows[series.columns.answered[series.rows]]
        texts = series.columns.texts[column][rows]
        before = rows[texts == old].tolist()
        after = (rows[texts == new] if new else rows[-1:][texts[-1:] != old]).tolist()
        if before and after:
            yield Side(series, before), Side(series, after)


def _across(lab: Sequence[Series], kind: str, old: str, new: str) -> Iterator[Pair]:
    """Series that differ in that alone. Two targets may share no toolchain: then each meets the first."""
    free = dict.fromkeys(("target", "machine", "toolchain") if kind == "target" else (kind,), "")
    sides = [Side(series, [last]) for series in lab if (last := series.last_answer) is not None]
    olds: dict[object, list[Side]] = {}
    for side in sides:
        if getattr(side.series.key, kind) == old:
            olds.setdefault(side.series.key._replace(**free), []).append(side)
    for side in sides:
        key = side.series.key
        if getattr(key, kind) == new and (peers := olds.get(key._replace(**free))):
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
    return set(lab[0].columns.texts[OVER_TIME[kind]])
