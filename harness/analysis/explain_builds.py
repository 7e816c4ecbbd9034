"""One side of a difference: a cell, and the answers that it gives when it is built in other ways."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import BuildFailed, CellError, Mismatch
from retrobench.harness.execution.judge import Produced
from retrobench.harness.execution.plan import Cell, attached_elsewhere, fits
from retrobench.harness.execution.rebuilds import Rebuilder, RightAnswer, rebuilding
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.dialect import Change
from retrobench.harness.model.job import Job, Program, Request

Result = Produced | CellError  # an answer, right or wrong, or why there was none


class Contestant:
    """It is built and run as it stands when it is made. Its target is open only while it is at work."""

    def __init__(self, lab: Lab, cell: Cell, right: RightAnswer) -> None:
        self._lab, self.cell, self._right = lab, cell, right
        with rebuilding(lab, cell, right) as rebuilder:
            (program,) = rebuilder.build([rebuilder.job])
            if isinstance(program, BuildFailed):
                raise program
            self._program = program
            self.dialect = None if cell.recipe.ready_built else rebuilder.driver.dialect(cell.tools)
            (self.trial,) = _run(rebuilder, [program])
        self.result = _result(self.trial)
        self._results = {program.sha256: self.result}

    def is_steady(self) -> bool:
        """Does the same build give the same answer again?"""
        with rebuilding(self._lab, self.cell, self._right) as rebuilder:
            (trial,) = _run(rebuilder, [self._program])
        again = _result(trial)
        if isinstance(again, Produced):
            return again == self.result
        return isinstance(self.result, CellError)

    @property
    def changes(self) -> Sequence[Change]:
        return self.dialect.changes if self.dialect else ()

    def results_with(self, sets: Sequence[Sequence[Change]]) -> list[Result]:
        """One for each set of changes. A build that comes out as an earlier one did is not run again."""
        with rebuilding(self._lab, self.cell, self._right) as rebuilder:
            built = rebuilder.build([self._changed(rebuilder.job, changes) for changes in sets])
            programs = {each.sha256: each for each in built if isinstance(each, Program)}
            new = {key: program for key, program in programs.items() if key not in self._results}
            self._results.update(zip(new, map(_result, _run(rebuilder, list(new.values()))), strict=True))
        return [self._results[each.sha256] if isinstance(each, Program) else each for each in built]

    def sanitized(self) -> list[str] | None:
        """What the sanitizers find. None if they cannot be used here."""
        sanitizer = self.dialect and self.dialect.sanitizer
        if not sanitizer:
            return None
        with rebuilding(self._lab, self.cell, self._right) as rebuilder:
            (program,) = rebuilder.build([rebuilder.job.with_flags(after=sanitizer.flags)])
            if isinstance(program, BuildFailed):
                return None
            (trial,) = _run(rebuilder, [program])
        log = trial.last.log if trial.last else trial.error.log if trial.error else ""
        findings = sanitizer.findings(log)
        return [] if findings is None and trial.last else findings

    @cached_property
    def traits(self) -> dict[str, str]:
        """Its machine's byte order and the like, as far as they can be learnt."""
        if not self.dialect:
            return {}
        with rebuilding(self._lab, self.cell, self._right) as rebuilder:
            try:
                program = rebuilder.driver.build(self.dialect.traits, self.cell.tools)
                printed = rebuilder.driver.run(program, Request()).output
            except CellError:
                return {}
        return dict(re.findall("(.+): (.+)", printed.decode(errors="replace")))

    def _changed(self, job: Job, changes: Sequence[Change]) -> Job:
        for change in changes:
            job = change.apply(job, self._program)
        return job


def witnesses(lab: Lab, cell: Cell, right: RightAnswer) -> list[Contestant]:
    """The same variant with every other toolchain: on its own target, and on the others on this machine."""
    found = []
    for name in lab.names("target"):
        driver = lab.driver(name)
        alike = driver.family == lab.driver(cell.target).family and not driver.remote
        if name != cell.target and (not alike or attached_elsewhere(driver)):
            continue
        for tools in lab.toolchains(name):
            other = replace(cell, target=name, machine=driver.machine, toolchain=tools.name, tools=tools)
            if other != cell and fits(cell.recipe, driver, [tools]):
                with contextlib.suppress(CellError):  # it is not installed, or does not build this
                    found.append(Contestant(lab, other, right))
    return found


def _run(rebuilder: Rebuilder, programs: Sequence[Program]) -> list[Trial]:
    return rebuilder.run(programs, [Sampler(exact=True) for _ in programs])  # one pass is enough


def _result(trial: Trial) -> Result:
    if trial.produced and (trial.error is None or isinstance(trial.error, Mismatch)):
        return trial.produced
    return trial.error or Mismatch("it gave no answer.")
