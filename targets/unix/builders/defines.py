"""Whether the macros that the lab passes have their effect. The preprocessor itself is asked."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix.builders.units import Preprocessed

COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if\b(.*)", re.MULTILINE)
DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.MULTILINE)
ASKS_IF_DEFINED = re.compile(r"defined\W+\w+")
COMPARISON = re.compile(r'retrobench_has\s+"(\w+)"(.*?)retrobench_wants(.*?)retrobench_end', re.DOTALL)


def unused_defines(
    defines: Mapping[str, int | str], units: Iterable[Preprocessed], folder: BuildFolder
) -> list[str]:
    """Those whose value no unit depends on. Raises `BuildFailed` if a unit overrides one."""
    unused = list(defines)
    texts: dict[str, str] = {}
    for each in units:
        if not defines or each.unit.source.endswith(".s"):
            continue
        paths = [folder.absolute(name, each.unit.cwd) for name in each.files]
        for path in paths:
            if path not in texts:
                texts[path] = (folder.read(path) or b"").decode(errors="replace")
        source = "\n".join(texts[path] for path in paths)
        others = " ".join(flag.partition("=")[2] for flag in each.unit.flags)  # such as -DBYTES=SIZE*4
        words = set(re.findall(r"\w+", f"{source} {others}"))
        mentioned = {name: value for name, value in defines.items() if name in words}
        if mentioned:
            _refuse_overrides(mentioned, each, source, folder)
        for name in mentioned:
            if name in unused and (name in _tested(source) or _changes_the_text(name, each, folder)):
                unused.remove(name)
    return unused


def _refuse_overrides(
    defines: Mapping[str, int | str], each: Preprocessed, source: str, folder: BuildFolder
) -> None:
    """After the whole unit has been read, each macro must still have the value that it was given."""
    unit = each.unit
    probe = f"retrobench-probe{PurePath(unit.source).suffix}"
    lines = [f'#include "{unit.source}"']
    for name, value in defines.items():
        lines.append(f'retrobench_has "{name}" {name} retrobench_wants {value} retrobench_end')
    folder.put({folder.absolute(probe, unit.cwd): os.fsencode("\n".join([*lines, ""]))})
    answer = unit.preprocess(folder, source=probe).stdout.decode(errors="replace")
    code = "\n".join(line for line in answer.splitlines() if not line.startswith("#"))
    for name, has, wants in COMPARISON.findall(code):
        put_back = f'pop_macro("{name}")' in "".join(source.split())
        if put_back or "".join(has.split()) != "".join(wants.split()):
            raise BuildFailed(
                f"{PurePath(unit.source).name}, or a header of it, defines {name} again or undefines it, "
                "so the value that the lab passes would have no effect. "
                f"Put its #define between #ifndef {name} and #endif, with no #undef."
            )


def _tested(source: str) -> set[str]:
    """The macros whose value an #if looks at, itself or through other macros."""
    code = COMMENT.sub(" ", re.sub(r"\\\r?\n", "", source))
    definitions = DEFINITION.findall(code)
    waiting = re.findall(r"\w+", ASKS_IF_DEFINED.sub("", " ".join(CONDITION.findall(code))))
    tested = set()
    while waiting:
        name = waiting.pop()
        if name not in tested:
            tested.add(name)
            for macro, body in definitions:
                waiting += re.findall(r"\w+", body) if macro == name else []
    return tested


def _changes_the_text(name: str, each: Preprocessed, folder: BuildFolder) -> bool:
    other = each.unit.preprocess(folder, f"-U{name}", f"-D{name}=retrobench_other_value")
    return bool(other.returncode) or _code_in(other.stdout) != _code_in(each.text)


def _code_in(text: bytes) -> list[bytes]:
    return [
        line
        for line in text.splitlines()
        if line.strip() and not re.match(rb"# \d|#line|#define|#undef", line)
    ]
