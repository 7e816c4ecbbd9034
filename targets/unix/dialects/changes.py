"""What `lab explain` changes, one thing at a time."""

from dataclasses import replace

from retrobench.harness.model.dialect import Change
from retrobench.harness.model.job import Job, Program
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.dialects.wide_long import with_wide_long

CHAR, FUSING, VECTORS, LONG = "the sign of char", "fusing", "vectorising", "the width of long"
OVERFLOW, FAST_MATH, PRECISION = "signed overflow", "fast math", "excess precision"
ALIASING, UNSET, OPTIMISING = "aliasing", "an unset variable", "optimisation"

# The narrowest come first, since a broad change, such as -O0, includes several of the others.
ADVICE = {
    CHAR: "A plain char is signed on x86 and unsigned on PowerPC and ARM. "
    "Write signed char or unsigned char, or add {how} to the variant's flags.",
    FUSING: "A fused multiply-add rounds once, where a multiply and an add round twice. "
    "Set fusing = false in the variant.",
    VECTORS: "The vectorised code rounds differently, or adds in another order. Build that side with {how}.",
    LONG: "A long has 32 bits on one side and 64 on the other. Use long long, or int, where that matters.",
    OVERFLOW: "Signed overflow is undefined, and the optimiser assumes that it never happens. "
    "Use unsigned arithmetic, or build with {how}.",
    FAST_MATH: "The flags let the compiler rearrange floating-point arithmetic. Build with {how}.",
    PRECISION: "Intermediate results are kept with more bits than their type has. Build with {how}.",
    ALIASING: "An object is read through a pointer to another type. Use memcpy, or build with {how}.",
    UNSET: "A local variable is read before it is set. The compiler's warnings may name it.",
    OPTIMISING: "The answer depends on the optimiser. That is usually undefined behaviour in the program, "
    "and now and then a fault in the compiler.",
}
_EVERY_GCC = [
    (CHAR, "-fsigned-char"),
    (CHAR, "-funsigned-char"),
    (FAST_MATH, "-fno-fast-math"),
    (ALIASING, "-fno-strict-aliasing"),
    (OPTIMISING, "-O0"),
]
FLAGS = {
    "gcc": [
        *_EVERY_GCC,
        (VECTORS, "-fno-tree-loop-vectorize -fno-tree-slp-vectorize"),  # from GCC 4.9
        (OVERFLOW, "-fwrapv"),
        (PRECISION, "-ffloat-store"),
        (UNSET, "-ftrivial-auto-var-init=zero"),  # from GCC 12
    ],
    "old-gcc": [
        *_EVERY_GCC,
        (VECTORS, "-fno-tree-vectorize"),  # from GCC 4.0
        (OVERFLOW, "-fwrapv"),  # from GCC 3.4
        (PRECISION, "-ffloat-store"),
    ],
    "clang": [
        *_EVERY_GCC,
        (VECTORS, "-fno-vectorize -fno-slp-vectorize"),
        (OVERFLOW, "-fwrapv"),
        (UNSET, "-ftrivial-auto-var-init=zero"),  # from clang 16
    ],
    "xlc": [
        (CHAR, "-qchars=signed"),
        (CHAR, "-qchars=unsigned"),
        (OVERFLOW, "-qstrict_induction"),  # loop counters only: XL C has nothing wider
        (FAST_MATH, "-qstrict"),
        (PRECISION, "-qfloat=rndsngl"),
        (ALIASING, "-qnoansialias"),
        (UNSET, "-qinitauto=00"),
        (OPTIMISING, "-qnooptimize"),
    ],
}


def changes_for(compiler: Compiler) -> list[Change]:
    changes = [_adding(cause, flags) for cause, flags in FLAGS[compiler.dialect]]
    changes.append(Change(LONG, "long long for long", ADVICE[LONG], with_wide_long, neutral=True))
    no_fusing = " ".join(compiler.fusing_flags(False))
    if no_fusing:
        changes.append(Change(FUSING, no_fusing, ADVICE[FUSING], _without_fusing))
    return sorted(changes, key=lambda change: list(ADVICE).index(change.cause))


def _adding(cause: str, flags: str) -> Change:
    def apply(job: Job, _: Program) -> Job:
        return job.with_flags(after=flags.split())

    return Change(cause, flags, ADVICE[cause].format(how=flags), apply, neutral=cause == CHAR)


def _without_fusing(job: Job, _: Program) -> Job:
    """Through the variant's key, whose flags come last of all."""
    return replace(job, variant=job.variant.model_copy(update={"fusing": False}))
