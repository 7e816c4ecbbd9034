"""lwasm's command line, which the built-in assembler obeys too; and -D, which CMOC shares with it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from retrobench.harness.errors import BuildFailed

SHORT = {
    "-D": "--define", "-I": "--includedir", "-p": "--pragma", "-f": "--format", "-o": "--output",
    "-m": "--map", "-l": "--list", "-s": "--symbols", "-t": "--tabs",
    "-b": "--decb", "-r": "--raw", "-9": "--6809", "-3": "--6309",
}  # fmt: skip
SWITCHES = ("-s", "-b", "-r", "-9", "-3")
NEED_A_VALUE = ("--define", "--includedir", "--pragma", "--format", "--output", "--tabs")
REPORTS = ("--map", "--list", "--symbol-dump", "--symbols", "--symbols-nolocals", "--list-nofiles", "--tabs")
DEFINE = re.compile(r"(?:-[sbr93]*D|--define(?:=|$))(.*)", re.DOTALL)  # it may end a run of SWITCHES


@dataclass
class LwasmOptions:
    defines: dict[str, int | str] = field(default_factory=dict)
    fixed_defines: list[str] = field(default_factory=list)  # those that the source must not `set`
    include_dirs: list[str] = field(default_factory=list)
    pragmas: list[str] = field(default_factory=list)
    cpu: str | None = None
    format: str = "decb"
    output: str | None = None
    reports: dict[str, str] = field(default_factory=dict)  # of REPORTS, with their values
    sources: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # as they were written

    def spelled(self) -> list[str]:
        """As arguments, less the files and the reports."""
        return [
            *([f"--{self.cpu}"] if self.cpu else []),
            f"--format={self.format}",
            *self.others,
            *(f"--pragma={name}" for name in self.pragmas),
            *define_flags(self.defines),
            *(f"--includedir={name}" for name in self.include_dirs),
        ]


def each_define(arguments: Sequence[str]) -> Iterator[tuple[str, int | str]]:
    """The name and value of each -D, in order."""
    words = iter(arguments)
    for word in words:
        option = DEFINE.fullmatch(word)
        if option:
            name, sign, value = (option[1].strip() or next(words, "")).partition("=")
            yield name, value if sign else 1


def defines_in(arguments: Sequence[str]) -> dict[str, int | str]:
    return dict(each_define(arguments))


def c_macros(flags: Sequence[str], defines: Mapping[str, int | str]) -> dict[str, int | str]:
    """All that the lab gives to CMOC. A job's define wins over a flag's."""
    return {**defines_in(flags), **defines}


def define_flags(defines: Mapping[str, int | str]) -> list[str]:
    return [f"-D{name}={value}" for name, value in defines.items()]


def parse(arguments: Sequence[str]) -> LwasmOptions:
    defines = {name: value or 0 for name, value in each_define(arguments)}  # to lwasm, an empty one is 0
    options, rest = LwasmOptions(defines), list(arguments)
    while rest:
        argument = rest.pop(0)
        if argument == "--":
            options.sources += rest
            break
        if not argument.startswith("-"):
            options.sources.append(argument)
            continue
        if argument[:2] in SWITCHES and argument[2:]:  # -9bl is -9 -b -l
            rest[:0] = [argument[:2], f"-{argument[2:]}"]
            continue
        if argument.startswith("--"):
            name, _, value = argument.partition("=")
        else:
            name, value = SHORT.get(argument[:2], argument), argument[2:].strip()
        if name in NEED_A_VALUE and not value:
            if not rest:
                raise BuildFailed(f"The flag {argument} needs a value. Put one after it.")
            value = rest.pop(0)
        if name != "--define" and not _take(options, name, value):
            options.others.append(argument)
    return options


def _take(options: LwasmOptions, name: str, value: str) -> bool:
    if name == "--includedir":
        options.include_dirs.append(value)
    elif name == "--pragma":
        options.pragmas += value.split(",")
    elif name == "--6800compat":
        options.pragmas.append("6800compat")
    elif name in ("--6809", "--6309"):
        options.cpu = name[2:]
    elif name in ("--decb", "--raw", "--obj"):
        options.format = name[2:]
    elif name == "--format":
        options.format = value.lower()
    elif name == "--output":
        options.output = value
    elif name in REPORTS:
        options.reports[name] = value
    else:
        return False
    return True
