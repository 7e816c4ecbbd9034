"""What `lab tune` and `lab explain` try with each C compiler."""

from pathlib import Path

from retrobench.harness.model.dialect import Dialect
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.dialects import changes, choices, sanitizer


def dialect_of(compiler: Compiler, native: bool) -> Dialect | None:
    """`native`: the compiler runs on the machine that runs its programs."""
    if compiler.dialect not in choices.TABLES:
        return None
    return Dialect(
        choices=choices.choices_for(compiler, native),
        usual=choices.usual_for(compiler),
        changes=changes.changes_for(compiler),
        traits=Job(Path(__file__).parent, Variant(sources=["traits.c"])),
        sanitizer=sanitizer.SANITIZER if compiler.dialect in ("gcc", "clang") else None,
    )
