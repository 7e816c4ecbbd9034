"""Test doubles for XL C 5 and GCC 2.95 on AIX 4.3: a modern cross compiler, made to refuse what they would.

Usage: compiler.py xlc|gcc CROSS_GCC QEMU FOLDER ARGUMENT...

They refuse options of other compilers and later versions, anything beyond C89 and `long long`, and headers
and functions that AIX 4.3 lacks or hides. Like the real ones, they fuse multiply and add unless told not to.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SHARED = r"-[cEg]|-O[23]?|-[DUILl].+"
OPTIONS = {
    "xlc": {
        r"-qlanglvl=(ansi|extended)|-qarch=(com|ppc|604)|-qtune=604|-qstrict|-qlonglong|-qmaxmem=-?\d+": [],
        r"-qfloat=nomaf": ["-ffp-contract=off"],
        r"-qfloat=maf": ["-ffp-contract=fast"],
        r"-qchars=signed": ["-fsigned-char"],
    },
    "gcc": {
        r"-include": ["-include"],
        r"-ansi": ["-D_ANSI_C_SOURCE"],
        r"-pedantic|-mcpu=604e?|-mtune=604e?|-Wall|-funroll-loops|-fomit-frame-pointer": [],
        r"-mno-fused-madd": ["-ffp-contract=off"],
        r"-mfused-madd": ["-ffp-contract=fast"],
    },
}
IDENTITY = {
    "xlc": ["-D__xlC__=0x0500", "-D__IBMC__=502"],
    "gcc": ["-D__GNUC__=2", "-D__GNUC_MINOR__=95", '-D__VERSION__="2.95.3 20010315 (release)"'],
}
C89 = [
    *("-ansi", "-pedantic-errors", "-Wno-long-long", "-Werror=implicit-function-declaration"),
    *("-funsigned-char", "-ffp-contract=fast", "-mcpu=604e", "-static", "-Wno-builtin-macro-redefined"),
    *(f"-U{name}" for name in ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__", "__VERSION__")),
    *("-U__linux__", "-U__linux", "-D_AIX", "-D_AIX43"),
    "-U_TIME_BITS",  # newer compilers set it, and glibc then needs GCC's way of renaming routines
    # Told that this is not a modern GCC, glibc defines these types, which are keywords all the same.
    *(f"-D_Float{bits}=_Plain{bits}" for bits in ("32", "64", "32x", "64x", "128")),
]
HIDDEN = "#if defined _ALL_SOURCE && !defined _ANSI_C_SOURCE\n#include_next <{}>\n#endif\n"
HEADERS = {
    "features.h": "#ifdef _ALL_SOURCE\n#define _DEFAULT_SOURCE 1\n#endif\n#include_next <features.h>\n",
    "math.h": "#include_next <math.h>\n#pragma GCC poison expf logf sqrtf powf fabsf floorf lrint fmaf\n",
    # For a compiler that is not GCC, glibc renames the routine for large files, and forgets its type.
    "dirent.h": "#include_next <dirent.h>\n#ifdef readdir\n#define dirent dirent64\n#endif\n",
    "stdlib.h": "#include_next <stdlib.h>\n#pragma GCC poison getloadavg\n",
    **{name: HIDDEN.format(name) for name in ("sys/time.h", "sys/resource.h")},
    **{name: f'#error "#include file <{name}> not found."\n' for name in ("stdint.h", "stdbool.h", "fenv.h")},
}
# This kernel cannot start a PowerPC program, so each carries two lines in front that hand it to QEMU.
LOADER = """#!/bin/sh
p=$PATH; PATH=/usr/bin:/bin; elf="{1}/.$(cksum <"$0")"; \
[ -f "$elf" ] || {{ tail -n +3 "$0" >"$elf"; chmod +x "$elf"; }}; PATH=$p; exec {0} -cpu 604e "$elf" "$@"
"""


def translate(name, arguments):
    for argument in arguments:
        if argument == "-o" or not argument.startswith("-") or re.fullmatch(SHARED, argument):
            yield argument
            continue
        matches = [flags for pattern, flags in OPTIONS[name].items() if re.fullmatch(pattern, argument)]
        if not matches:
            sys.exit(f"{name}: option {argument} is not recognized")
        yield from matches[0]


def main(name, cross_gcc, qemu, folder, *arguments):
    with tempfile.TemporaryDirectory() as headers:
        Path(headers, "sys").mkdir()
        for header, text in HEADERS.items():
            Path(headers, header).write_text(text)
        argv = [cross_gcc, *C89, *IDENTITY[name], "-isystem", headers, *translate(name, arguments)]
        status = subprocess.run(argv).returncode
    if status == 0 and not {"-c", "-E"} & set(arguments):
        program = Path(arguments[arguments.index("-o") + 1] if "-o" in arguments else "a.out")
        program.write_bytes(LOADER.format(qemu, folder).encode() + program.read_bytes())
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
