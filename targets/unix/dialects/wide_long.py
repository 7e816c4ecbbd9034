"""Rewriting C so that `long` has 64 bits on every machine. No compiler has a flag for that."""

import os
import re
from dataclasses import replace

from retrobench.harness.model.job import Job, Program

C_FILES = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp")
NAMES = {
    b"LONG_MAX": b"9223372036854775807LL",
    b"LONG_MIN": b"(-9223372036854775807LL - 1)",
    b"ULONG_MAX": b"18446744073709551615ULL",
}
TOKEN = re.compile(
    rb"""(?P<kept>/\*.*?\*/ | //[^\n]* | '(?:\\.|[^'\\\n])*' | \#[ \t]*include[^\n]*
        | \blong\s+(?:long|double)\b | \bdouble\s+long\b
        | \blong\s+(?:int\s+|unsigned\s+)*bench_run\b )  # bench.h declares it, and is not rewritten
    | (?P<string>"(?:\\.|[^"\\\n])*")
    | (?P<constant>(?<![\w.+-][eE][+-])(?<![\w.])(?:0[xX][0-9a-fA-F]+|\d+))(?P<suffix>[uU]?[lL]|[lL][uU])\b
    | (?P<word>\b[A-Za-z_]\w*)""",
    re.VERBOSE | re.DOTALL,
)
CONVERSION = re.compile(rb"%%|(%[-+ #0-9.*]*)l([diouxX])")


def with_wide_long(job: Job, program: Program) -> Job:
    """The user's files stay as they are: the build reads rewritten copies in their place."""
    files = {os.path.relpath(path, job.folder): path for path in program.inputs if path.suffix in C_FILES}
    generated = {name: widened(path.read_bytes()) for name, path in files.items()}
    for name, content in job.generated.items():
        generated[name] = widened(content) if name.endswith(C_FILES) else content
    return replace(job, generated=generated)


def widened(source: bytes) -> bytes:
    """With `long long` for `long`, in types, in constants such as 1UL and in formats such as %ld."""
    return TOKEN.sub(_widened_token, source)


def _widened_token(token: re.Match[bytes]) -> bytes:
    if token["string"]:
        return CONVERSION.sub(lambda each: each[1] + b"ll" + each[2] if each[1] else each[0], token[0])
    if token["constant"]:
        return token["constant"] + (b"ULL" if b"u" in token["suffix"].lower() else b"LL")
    if token["word"] == b"long":
        return b"long long"
    return NAMES.get(token[0], token[0])
