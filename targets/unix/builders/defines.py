"""Whether the macros that the lab passes have their effect. The preprocessor itself is asked."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.macros import code_of, means_off, switched_on, taken_for_zero
from retrobench.targets.unix.builders.units import Preprocessed
from retrobench.targets.unix.builders.words import options, values_of

CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if\b(.*)", re.MULTILINE)
DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(.*)", re.MULTILINE)
SETS_A_MACRO = re.compile(r"#\s*(?:define|undef)\s+(\w+)")
ASKS_IF_DEFINED = re.compile(r"defined\W+\w+")
CALL = re.compile(r"\b(?!(?:el)?if\b)\w+\([^()\n]*\)")
NUMBER = re.compile(r"\b(0x[0-9a-f]+|\d+)")
MOST_TRIALS = 40
NOUGHT = re.compile(r'retrobench_nought\s+"(\w+)"\s+[A-Za-z_]\w*\s+retrobench_end')
COMPARISON = re.compile(r'retrobench_has\s+"(\w+)"(.*?)retrobench_wants(.*?)retrobench_end', re.DOTALL)


def macros_of(job: Job) -> dict[str, int | str]:
    """All that the lab passes: those in the variant's flags, its defines and the parameters."""
    in_flags = [each.partition("=") for each in values_of("-D", job.variant.flags)]
    return {**{name: value if equals else "1" for name, equals, value in in_flags}, **job.defines}


def unused_defines(
    job: Job,
    units: Iterable[Preprocessed],
    folder: BuildFolder,
    toolchains: Collection[str],
    passed_on: Mapping[str, str] = {},
) -> list[str]:
    """Those whose value no unit depends on. Raises `BuildFailed` if one in the row does not hold.

    The row also names the toolchain's macros, and those that the project's own build passed on.
    """
    values = {**passed_on, **macros_of(job)}
    off = {name for name, value in values.items() if means_off(value) and not name.startswith("_")}
    unused = [*job.defines, *sorted(off - job.defines.keys())]
    in_the_row = {*values, *toolchains}
    texts: dict[str, str] = {}
    on_at_zero = set()
    for each in units:
        defines = _last_values(in_the_row, each.unit.flags)
        if not defines or each.unit.source.endswith(".s"):
            continue
        paths = [folder.absolute(name, each.unit.cwd) for name in each.files]
        for path in paths:
            if path not in texts:
                texts[path] = (folder.read(path) or b"").decode(errors="replace")
        source = "\n".join(texts[path] for path in paths)
        others = " ".join(flag.partition("=")[2] for flag in each.unit.flags)  # such as -DBYTES=SIZE*4
        words = set(re.findall(r"\w+", f"{source} {others}"))
        touched = set(SETS_A_MACRO.findall(code_of(source)))
        touched |= {name for name in words if not name.startswith("_")}  # a system header may define these
        touched &= set(defines)
        if touched:
            _refuse_overrides({name: defines[name] for name in sorted(touched)}, each, source, folder)
        mentioned = words.intersection(unused)
        wordy = {name for name in words & values.keys() if defines.get(name, "").isidentifier()}
        tested, numbers = _tested(source) if mentioned or wordy else (set(), [])
        if wordy & tested:  # a word that goes into a call may be pasted to another
            wordy &= _tested(CALL.sub("", source))[0]
        for name in _nought_to_an_if(wordy & tested, each, folder):
            if not means_off(defines[name]) and _changes_the_code(name, numbers, each, folder):
                raise taken_for_zero(name, defines[name])
            tested.remove(name)
        used = {name for name in mentioned & tested if _changes_the_code(name, numbers, each, folder)}
        expanded = _expanded(mentioned - tested, each, folder)
        for name in sorted(expanded & off):
            if _is_a_switch_too(name, source, each, folder):
                raise switched_on(name, values[name], "#if")
        used |= expanded
        unused = [name for name in unused if name not in used]
        zeros = [name for name in mentioned - used if means_off(values[name])]
        on_at_zero |= {name for name in zeros if _tokens(each.text) != _tokens_without(name, each, folder)}
    for name in on_at_zero.intersection(unused):
        raise switched_on(name, values[name], "#if")
    return [name for name in unused if name in job.defines]


def is_idle(name: str, units: Iterable[Preprocessed], folder: BuildFolder) -> bool:
    """Does the compiler get this macro, and make the same of every unit without it?"""
    given = [each for each in units if _last_values([name], each.unit.flags)]
    preprocessed = [each for each in given if not each.unit.source.endswith(".s")]
    return bool(given) and all(
        _tokens(each.text) == _tokens_without(name, each, folder) for each in preprocessed
    )


def _last_values(names: Collection[str], flags: Sequence[str]) -> dict[str, str]:
    """Of those macros that the flags leave defined."""
    values = {}
    for option in map("".join, options(flags)):
        name, equals, value = option[2:].partition("=")
        if option.startswith("-D") and name in names:
            values[name] = value if equals else "1"
        elif option.startswith("-U"):
            values.pop(name, None)
    return values


def _refuse_overrides(
    defines: Mapping[str, str], each: Preprocessed, source: str, folder: BuildFolder
) -> None:
    """After the whole unit has been read, each macro must still have the value that it was given."""
    asking = [
        f'retrobench_has "{name}" {name} retrobench_wants {value} retrobench_end'
        for name, value in defines.items()
    ]
    for name, has, wants in COMPARISON.findall(_after_the_unit(asking, each, folder)):
        put_back = f'pop_macro("{name}")' in "".join(source.split())
        has, wants = "".join(has.split()), "".join(wants.split())
        if put_back or (has != wants and (has, wants) != ("", "1")):  # a bare #define agrees with a bare -D
            raise BuildFailed(
                f"{PurePath(each.unit.source).name}, or a header of it, defines {name} again or undefines "
                "it, so the value that the lab passes would have no effect. "
                f"Put its #define between #ifndef {name} and #endif, with no #undef. "
                "If that header is the system's, choose another name."
            )


def _tested(source: str) -> tuple[set[str], list[int]]:
    """The macros whose value an #if looks at, itself or through other macros; and the numbers beside them."""
    code = code_of(source)
    definitions = DEFINITION.findall(code)
    waiting = re.findall(r"\w+", ASKS_IF_DEFINED.sub("", " ".join(CONDITION.findall(code))))
    tested = set()
    while waiting:
        name = waiting.pop()
        if name not in tested:
            tested.add(name)
            for macro, body in definitions:
                waiting += re.findall(r"\w+", body) if macro == name else []
    numbers = [int(each, 16 if "x" in each else 10) for each in NUMBER.findall(" ".join(tested).lower())]
    return tested, sorted(numbers)


def _nought_to_an_if(names: Collection[str], each: Preprocessed, folder: BuildFolder) -> list[str]:
    """Those that come to a word which is no macro. So `#if MODE == fast` holds whatever the mode."""
    if not names:
        return []
    asking = '#if !({0})\nretrobench_nought "{0}" {0} retrobench_end\n#endif'
    return NOUGHT.findall(_after_the_unit([*map(asking.format, sorted(names))], each, folder))


def _after_the_unit(lines: Sequence[str], each: Preprocessed, folder: BuildFolder) -> str:
    """What the preprocessor makes of the unit with these lines at its end."""
    unit = each.unit
    probe = f"retrobench-probe{PurePath(unit.source).suffix}"
    text = "\n".join([f'#include "{unit.source}"', *lines, ""])
    folder.put({folder.absolute(probe, unit.cwd): os.fsencode(text)})
    answer = unit.preprocess(folder, source=probe).stdout.decode(errors="replace")
    return "\n".join(line for line in answer.splitlines() if not line.startswith("#"))


def _changes_the_code(name: str, numbers: Sequence[int], each: Preprocessed, folder: BuildFolder) -> bool:
    """Try other values, since its #if may be in a block that is skipped, or may only check its range."""
    values = dict.fromkeys([0, 1, 1 << 30, -1, *(number + step for number in numbers for step in (0, 1, -1))])
    for value in list(values)[:MOST_TRIALS]:
        if _tokens(each.unit.preprocess(folder, f"-U{name}", f"-D{name}={value}").stdout) != _tokens(
            each.text
        ):
            return True
    return len(values) > MOST_TRIALS


def _expanded(names: set[str], each: Preprocessed, folder: BuildFolder) -> set[str]:
    """Those whose value reaches the compiler. No #if looks at these, so a marker can stand for each value."""
    if not names:
        return set()
    marked = each.unit.preprocess(folder, *_markers(names))
    if marked.returncode:  # one of them names a header, say
        return names if len(names) == 1 else {name for name in names if _expanded({name}, each, folder)}
    code = re.sub(rb"(?m)^#define.*", b"", marked.stdout)  # which -g3 leaves in
    return {name for name in names if f"retrobench_{name}_value".encode() in code}


def _is_a_switch_too(name: str, source: str, each: Preprocessed, folder: BuildFolder) -> bool:
    """Does #ifdef choose code by it, while its value is used just as often without it, as in a printf?

    That is neither a default under #ifndef, nor an optional value that is used under its #ifdef.
    """
    if not re.search(rf"(ifn?def|defined)\W+{name}\b", source):
        return False
    marked = b" ".join(_tokens(each.unit.preprocess(folder, *_markers({name})).stdout))
    without, word = b" ".join(_tokens_without(name, each, folder)), re.compile(rf"\b{name}\b".encode())
    named = marked.replace(f"retrobench_{name}_value".encode(), name.encode())
    return named != without and len(word.findall(named)) == len(word.findall(without))


def _markers(names: set[str]) -> list[str]:
    return [flag for name in sorted(names) for flag in (f"-U{name}", f"-D{name}=retrobench_{name}_value")]


def _tokens_without(name: str, each: Preprocessed, folder: BuildFolder) -> list[bytes]:
    return _tokens(each.unit.preprocess(folder, f"-U{name}").stdout)


def _tokens(text: bytes) -> list[bytes]:
    return re.sub(rb"(?m)^#(?!pragma).*", b"", text).split()
