"""Compiler families: which one a compiler belongs to, and its flags for what a variant wants."""

import re
from dataclasses import dataclass

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.spelling import suggest

# XL C 5 has no option that prints its version, so every compiler is asked through its preprocessor.
QUESTION = b"""\
#if defined(__clang__)
retrobench_is clang __clang_major__ __clang_minor__ __clang_patchlevel__
#elif defined(__xlC__)
retrobench_is xlc __xlC__ __IBMC__
#elif defined(__GNUC__)
retrobench_is gcc __GNUC__ __GNUC_MINOR__ __VERSION__
#else
retrobench_is other
#endif
#if defined(_ARCH_PPC) || defined(_POWER) || defined(__PPC__)
retrobench_on_powerpc
#endif
"""

FUSING = {
    "xlc": {True: ["-qfloat=maf"], False: ["-qfloat=nomaf", "-qstrict"]},  # -O3 reorders without -qstrict
    "old-gcc": {True: ["-mfused-madd"], False: ["-mno-fused-madd"]},  # before 4.6
    "gcc": {True: ["-ffp-contract=fast"], False: ["-ffp-contract=off"]},
    "clang": {True: ["-ffp-contract=fast"], False: ["-ffp-contract=off"]},
}


@dataclass(frozen=True)
class Compiler:
    family: str
    version: str
    powerpc: bool

    def fusing_flags(self, fusing: bool | None) -> list[str]:
        if fusing is None or (self.family == "old-gcc" and not self.powerpc):  # where it has no such flag
            return []
        if self.family not in FUSING:
            raise BuildFailed(
                "this variant sets fusing, and the compiler's flag for that is not known. "
                f"Set the toolchain's family to the one whose flags it takes: {', '.join(FUSING)}."
            )
        return FUSING[self.family][fusing]


def identify(answer: str, toolchain: Toolchain) -> Compiler:
    """Read what the compiler's preprocessor made of `QUESTION`."""
    if toolchain.family not in (None, *FUSING):
        hint = suggest(str(toolchain.family), FUSING)
        raise UsageError(f"toolchains.{toolchain.name}.family: there is no {toolchain.family}. {hint}")
    words = " ".join(line for line in answer.splitlines() if not line.startswith("#"))
    family, version = _family_and_version(" ".join(words.split()))
    return Compiler(toolchain.family or family, version, "retrobench_on_powerpc" in answer)


def _family_and_version(answer: str) -> tuple[str, str]:
    if found := re.search(r"retrobench_is clang (\d+) (\d+) (\d+)", answer):
        return "clang", f"clang {'.'.join(found.groups())}"
    if found := re.search(r"retrobench_is xlc (0x[0-9a-fA-F]+|\d+) (?:\d+(\d)\b)?", answer):
        major, minor = divmod(int(found[1], 0), 256)  # __xlC__ is 0xVVRR, and __IBMC__ is VRM
        return "xlc", f"XL C {major}.{minor}" + (f".{found[2]}" if found[2] else "")
    if found := re.search(r'retrobench_is gcc (\d+) (\d+) "([^"]*)"', answer):
        return "gcc" if (int(found[1]), int(found[2])) >= (4, 6) else "old-gcc", f"GCC {found[3]}"
    return "other", "unknown"
