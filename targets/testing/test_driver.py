"""A driver for a new kind of machine overrides `programs` with a folder of the same four programs."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import pytest

from retrobench.harness.api import Routine, Target
from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.harness.execution.connection import job_of
from retrobench.harness.model.job import Request

Build = Callable[[str], Routine]
EVERY_BYTE = bytes(range(256))


class TestDriver:
    @pytest.fixture
    def programs(self) -> Path:
        return Path(__file__).with_name("programs")

    @pytest.fixture
    def build(self, target: Target, programs: Path) -> Build:
        def build(stem: str) -> Routine:
            files = sorted(programs.glob(f"{stem}.*"))
            return target.build(
                max(files, key=lambda file: target.driver.accepts(job_of([file]).variant, target.toolchain))
            )

        return build

    def test_every_byte_travels_both_ways(self, build: Build) -> None:
        assert build("reverse").run(EVERY_BYTE).output == EVERY_BYTE[::-1]

    def test_a_new_input_gives_a_new_answer(self, build: Build) -> None:
        routine = build("reverse")
        for seed in b"ab":
            data = hashlib.shake_128(bytes([seed])).digest(256)
            assert routine.run(data).output == data[::-1]

    def test_a_build_says_where_it_came_from_and_repeats(self, build: Build) -> None:
        program = build("reverse").program
        assert program.compiler_version
        assert len(bytes.fromhex(program.sha256)) == 32
        assert build("reverse").program.sha256 == program.sha256

    def test_a_sample_is_timed(self, target: Target, build: Build) -> None:
        program = build("reverse").program
        first, second = (target.driver.run(program, Request(EVERY_BYTE)) for _ in range(2))
        if target.driver.exact:
            assert first.cycles or first.instructions
            assert first.instructions == second.instructions
            assert abs((first.cycles or 0) - (second.cycles or 0)) <= 2 * (first.cycles_error or 0)
        else:
            assert first.seconds is not None
            assert first.tick > 0
            assert target.driver.run(program, Request(EVERY_BYTE, repeats=3)).ops == 3 * 256

    def test_a_build_error_quotes_the_tool(self, build: Build) -> None:
        with pytest.raises(BuildFailed, match="no_such_name"):
            build("broken")

    def test_a_crash_is_reported_and_the_next_job_runs(self, build: Build) -> None:
        with pytest.raises((Crashed, TimedOut)):  # a bare machine can only fall silent
            build("crash").run(timeout=1)
        assert build("reverse").run(EVERY_BYTE).output == EVERY_BYTE[::-1]

    def test_a_hang_is_stopped_and_the_next_job_runs(self, build: Build) -> None:
        with pytest.raises(TimedOut):
            build("hang").run(timeout=1)
        assert build("reverse").run(EVERY_BYTE).output == EVERY_BYTE[::-1]
