"""Judging a cell's answer: what it prints, and the files that it writes."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.execution import checker, ignored, verify
from retrobench.harness.execution.asides import Asides, failure_in
from retrobench.harness.execution.banners import Banners, words_given
from retrobench.harness.execution.parameters import WatchedParams
from retrobench.harness.execution.plan import Cell
from retrobench.harness.model.job import Program, Sample
from retrobench.harness.model.workload import Workload
from retrobench.harness.results.row import Answer


@dataclass(frozen=True)
class Produced:
    """An answer, right or wrong."""

    output: bytes  # without the lines and text to ignore
    files: Mapping[str, bytes]  # in the order of `outputs`

    @classmethod
    def of(cls, output: bytes, files: Mapping[str, bytes], config: BenchFile) -> "Produced":
        named = {name: files[name] for name in config.outputs if name in files}
        return cls(ignored.without(output, config), named)

    @property
    def joined(self) -> bytes:
        return b"".join([self.output, *self.files.values()])


class Judge:
    def __init__(
        self, cell: Cell, workload: Workload, is_reference: bool, asides: Asides | None = None
    ) -> None:
        """`asides` are those of the `agree_with` target."""
        self._cell, self._config, self._workload = cell, cell.benchmark.config, workload
        self.is_reference = is_reference
        self.params = WatchedParams(cell.params.values)  # as check.py gets them
        self.expected = self.produced(workload.expected, workload.files)
        self._banners = Banners(cell, workload.expected)
        self._has_tried_the_check = False
        self._asides = asides  # of the right answer
        self._telling = os.fsencode("\n".join(asides.telling)) if asides else b""

    def sha256(self, answer: Produced) -> str:
        """A new answer from the `agree_with` target changes it, even where that shows only in its asides."""
        return hashlib.sha256(answer.joined + self._telling).hexdigest()

    def produced(self, output: bytes, files: Mapping[str, bytes]) -> Produced:
        return Produced.of(output, files, self._config)

    def fault(self, got: Produced) -> str | None:
        """What is wrong with the answer, if anything is."""
        for name in self._config.outputs:
            if name not in got.files:
                return f"the program did not write {name}. Check outputs in bench.toml."
        if self._config.check:
            return checker.fault(self._cell.benchmark, got.output, got.files, self.params.anew())
        if got.files and not self._workload.files:
            self.expected = self._with_files_at_the_end(sum(map(len, got.files.values())))
        wrong = self._difference(got)
        if wrong and self.is_reference:
            wrong += (
                " It changes from run to run. If it holds a time or the like, name that line in ignore_lines."
            )
        elif wrong and self._cell.recipe.tolerance and not (self._config.reference and self._workload.layout):
            wrong += " Its tolerance does not apply: that needs a reference whose workload has a layout."
        return wrong

    def answer(self, got: Produced) -> Answer:
        """How far a right answer has been checked."""
        if self._is_blank(got.joined if self._config.check else self.expected.joined):
            return "unchecked"
        if self._config.check:
            return "checked"
        if self.is_reference:
            return "reference"
        return "bit-exact" if got.joined == self.expected.joined else "in tolerance"

    @property
    def expects_silence(self) -> bool:
        """The benchmark itself says that the program prints nothing, so its exit status is its answer."""
        return not (
            self._config.agree_with or self._config.check or self._workload.expected or self.expected.files
        )

    def doubt(self, got: Produced, sample: Sample, program: Program) -> str:
        """Why this right answer may prove nothing."""
        if self.answer(got) == "in tolerance" and self._zeros_would_pass():
            return "its tolerance would pass an output of zeros too, so its answer is unchecked. Narrow it."
        if self.answer(got) == "in tolerance" and program.little_endian and self._fails_low_byte_first(got):
            return (
                "it is in tolerance only if its values are big-endian, which this machine's are not, so its "
                'answer is unchecked. Give each Field its byte order: "<f" for native floats, or else ">f".'
            )
        if self.expects_silence and self.produced(sample.log.encode(errors="replace"), {}).output.strip():
            return (
                "no output is expected, but it printed to its log, which nothing checks, so its answer is "
                "unchecked. Have it give its answer as its output, or name those lines in ignore_lines."
            )
        return (
            self._doubt_about_files(sample.unnamed_files)
            or self._doubt_about_the_check(got)
            or self._doubt_about_asides(got, sample)
            or ("" if any(got.files.values()) else self._banners.doubt(got.output, sample, program))
        )

    def _doubt_about_the_check(self, got: Produced) -> str:
        if self._has_tried_the_check or self.answer(got) != "checked":
            return ""
        self._has_tried_the_check = True
        return checker.doubt(self._cell.benchmark, got.output, got.files, self._cell.params.values)

    def _doubt_about_asides(self, got: Produced, sample: Sample) -> str:
        outputs = dict.fromkeys((sample.output, *sample.other_outputs))
        failure = next(filter(None, (failure_in(each, sample.log, self._config) for each in outputs)), "")
        if failure or self.is_reference:
            return failure
        if self._asides is None:
            files = b"" if self._workload.files else b"".join(got.files.values())
            self._asides = Asides.of(self._workload.expected.removesuffix(files), "", self._config)
        if not (self._asides.dropped or self._config.agree_with):
            return ""
        right, ours = self._asides, [Asides.of(each, sample.log, self._config) for each in outputs]
        if len(self._config.variants) > 1 and right.variant != self._cell.variant:
            settings = words_given(self._cell, self._config.variants.values())
            right, *ours = (each.without_labels(settings) for each in (right, *ours))
        return next(filter(None, (each.difference_from(right) for each in ours)), "")

    def _fails_low_byte_first(self, got: Produced) -> bool:
        """Where the layout does not say. Read the wrong way round, a sign or exponent counts for nothing."""
        layout = [
            replace(each, format=f"<{each.code}") if each.format == each.code else each
            for each in self._workload.layout
        ]
        ours, right = (
            (got.output, self.expected.output) if self.expected.files else (got.joined, self.expected.joined)
        )
        return bool(verify.difference(ours, right, layout, self._cell.recipe.tolerance))

    def _zeros_would_pass(self) -> bool:
        spans, right = verify.spans_of(self._workload.layout), self.expected.output
        values = right[: spans[-1].end] if spans else b""
        zeros = replace(self.expected, output=bytes(len(values)) + right[len(values) :])
        return any(values) and not self._difference(zeros)

    def _doubt_about_files(self, written: Sequence[str]) -> str:
        """A file beyond `outputs` may be the real answer, unless bench.toml says that it is not."""
        patterns = self._config.ignore_files
        names = [name for name in written if not any(fnmatch(name, each) for each in patterns)]
        if not names:
            return ""
        return (
            f"it wrote {', '.join(names[:5])}, which nothing checks, so its answer is unchecked. "
            "Name each file in outputs or, if it is no part of the answer, in ignore_files."
        )

    def _is_blank(self, answer: bytes) -> bool:
        """Blank lines are no answer, unless a file or a reference says that they are."""
        is_stated = self._config.expected or self._config.reference
        drops_some = self._config.ignore_lines or self._config.ignore_text
        if drops_some or (answer.endswith(b"\n") and not is_stated):
            return not answer.strip()
        return not answer

    def _with_files_at_the_end(self, size: int) -> Produced:
        """One expected answer holds the output and then the files, which `ignore_lines` must not touch."""
        whole = self._workload.expected
        cut = max(0, len(whole) - size)
        return Produced(ignored.without(whole[:cut], self._config) + whole[cut:], {})

    def _difference(self, got: Produced) -> str | None:
        # Only a reference says how wide the values are. The layout of a .hex file is just its bytes.
        layout, tolerance = (
            self._workload.layout,
            self._cell.recipe.tolerance if self._config.reference else None,
        )
        if not self.expected.files:
            wrong = verify.difference(got.joined, self.expected.joined, layout, tolerance)
            if wrong and got.files:
                wrong += (
                    f" The output is {len(got.output):,} bytes that it printed, then {', '.join(got.files)}."
                )
            return wrong
        for name, right in self.expected.files.items():
            wrong = verify.difference(got.files[name], right)
            if wrong:
                return wrong.replace("the output", name, 1)
        return verify.difference(got.output, self.expected.output, layout, tolerance)
