"""Compiler dialects: which one a compiler speaks, and its flags for what a variant wants."""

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
#if defined(__clang__) ? __clang_major__ >= 10 : defined(__GNUC__) && __GNUC__ >= 8
retrobench_maps_paths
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
    dialect: str
    version: str
    powerpc: bool
    maps_paths: bool = False  # it takes -ffile-prefix-map

    @property
    def is_like_gcc(self) -> bool:
        return self.dialect in ("gcc", "clang", "old-gcc")

    def fusing_flags(self, fusing: bool | None) -> list[str]:
        if fusing is None or (self.dialect == "old-gcc" and not self.powerpc):  # where it has no such flag
            return []
        if self.dialect not in FUSING:
            raise BuildFailed(
                "this variant sets fusing, and the compiler's flag for that is not known. "
                f"Set the toolchain's family to its dialect: {', '.join(FUSING)}."
            )
        return FUSING[self.dialect][fusing]


def identify(answer: str, toolchain: Toolchain) -> Compiler:
    """Read what the compiler's preprocessor made of `QUESTION`."""
    if toolchain.family not in (None, *FUSING):
        hint = suggest(str(toolchain.family), FUSING)
        raise UsageError(f"toolchains.{toolchain.name}.family: there is no {toolchain.family}. {hint}")
    words = " ".join(line for line in answer.splitlines() if not line.startswith("#"))
    dialect, version = _dialect_and_version(" ".join(words.split()))
    return Compiler(
        toolchain.family or dialect,
        version,
        "retrobench_on_powerpc" in answer,
        "retrobench_maps_paths" in answer,
    )


def _dialect_and_version(answer: str) -> tuple[str, str]:
    found = re.search(r"retrobench_is clang (\d+) (\d+) (\d+)", answer)
    if found:
        return "clang", f"clang {'.'.join(found.groups())}"
    found = re.search(r"retrobench_is xlc (0x[0-9a-fA-F]+|\d+) (?:\d+(\d)\b)?", answer)
    if found:
        major, minor = divmod(int(found[1], 0), 256)  # __xlC__ is 0xVVRR, and __IBMC__ is VRM
        return "xlc", f"XL C {major}.{minor}" + (f".{found[2]}" if found[2] else "")
    found = re.search(r'retrobench_is gcc (\d+) (\d+) "([^"]*)"', answer)
    if found:
        return "gcc" if (int(found[1]), int(found[2])) >= (4, 6) else "old-gcc", f"GCC {found[3]}"
    return "other", "unknown"
