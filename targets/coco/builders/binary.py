"""What the CoCo's builders know about a binary, and what they share in making one."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.system import process
from retrobench.targets.coco.contract import NAMES, ROUTINES
from retrobench.targets.m6809 import decb

TOOL_TIMEOUT = 300


@dataclass(frozen=True)
class CocoBinary(Binary):
    warnings: Sequence[str] = ()
    direct_pages: Mapping[int, int] = field(default_factory=dict)  # what DP should hold, by instruction
    instructions: Mapping[int, tuple[Path, int]] = field(default_factory=dict)  # file and line, by address
    reserved: Sequence[range] = ()  # the room that `rmb` and its like leave
    section_starts: Sequence[int] = ()  # where a linker put each
    after_end: Mapping[str, str] = field(default_factory=dict)  # where each unassembled symbol stands
    doubt: str = ""  # why its symbols may be another build's


def labels_among(symbols: Mapping[str, int], data: bytes) -> dict[int, str]:
    """For a tool that does not tell labels from constants: those symbols that point into the program."""
    loaded = [range(address, address + len(part)) for address, part in decb.parse(data).segments]
    labels: dict[int, str] = {}
    for name, value in symbols.items():
        if any(value in segment for segment in loaded):
            labels.setdefault(value, name)
    return labels


def run_tool(argv: Sequence[str], folder: Path) -> tuple[str, str]:
    """Gives its standard output and its standard error."""
    try:
        done = process.run(argv, cwd=folder, timeout=TOOL_TIMEOUT, env={**os.environ, "LC_ALL": "C"})
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BuildFailed(f"{argv[0]} did not run to its end: {error}. Try it by hand.") from None
    output, errors = os.fsdecode(done.stdout), done.stderr.decode(errors="replace")
    if done.returncode:
        log = (errors + done.stdout.decode(errors="replace")).strip()
        raise BuildFailed("\n".join(log.splitlines()[:3]) or f"{argv[0]} failed.", log=log)
    return output, errors


def write_generated(generated: Mapping[str, bytes], folder: Path) -> None:
    for name, data in generated.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def own_files(read: Sequence[Path], generated: Mapping[str, bytes], scratch: Path) -> list[Path]:
    """Those that are the user's. None of them may have been taken in place of a generated file."""
    files = [file for file in dict.fromkeys(read) if not file.is_relative_to(scratch)]
    for file in files:
        if file.name in generated and scratch / file.name not in read:
            raise BuildFailed(f"{file} hides the {file.name} that the benchmark generates. Rename it.")
    return files


def linker_inputs(arguments: Sequence[str], folder: Path) -> list[Path]:
    """The scripts, objects and libraries that a linker's arguments name."""
    arguments = with_values_joined(arguments)
    folders = [folder / each[2:] for each in arguments if each.startswith("-L")]
    folders += [folder / each.partition("=")[2] for each in arguments if each.startswith("--library-path=")]
    files = []
    for argument in arguments:
        if argument.startswith(("-o", "--output=", "-m", "--map=")):
            continue
        if argument.startswith(("-l", "--library=")):
            name = argument.removeprefix("--library=").removeprefix("-l")
            files += [each / f"lib{name}.a" for each in folders]
        else:
            files.append(folder / argument.rpartition("=")[2].removeprefix("-s"))
    return less_cmocs_own(files)


def less_cmocs_own(files: Iterable[Path]) -> list[Path]:
    """Those that exist, and are not CMOC's headers or libraries."""
    return [file for file in dict.fromkeys(files) if "/share/cmoc/" not in str(file) and file.is_file()]


def includes_in(words: Sequence[str]) -> list[str]:
    """The folders that these options name."""
    found = (re.fullmatch(r"(?:-I|--includedir=)(.+)", word) for word in with_values_joined(words))
    return [each[1] for each in found if each]


def with_values_joined(arguments: Sequence[str]) -> list[str]:
    """`-L dir` becomes `-Ldir`, so that a word with no dash is a file. For CMOC and lwlink."""
    words: list[str] = []
    for argument in arguments:
        if words and words[-1] in ("-o", "-D", "-I", "-L", "-l", "-m"):
            words[-1] += argument
        else:
            words.append(argument)
    return words


def require_names_kept(parts: Sequence[CocoBinary], program: Binary) -> None:
    """The lab does without a name that the program lacks, so none that its sources define may be lost.

    An object file holds no symbol that lies outside its sections, or that stands for an imported one.
    """
    lacking = [name for name in NAMES if not {name, f"{name}#1"} & program.symbols.keys()]
    for name, part in product(lacking, parts):
        place = part.after_end.get(name) or part.after_end.get(f"_{name}")
        if place:
            raise BuildFailed(
                f"{place} defines {name} after `end`, where the assembler has stopped reading. "
                "Move that `end` below it, or delete one of the two."
            )
        if name in ROUTINES and name in part.symbols:
            raise BuildFailed(
                f"The linker loses {name}, so the lab cannot call it. Make it a label in a section, "
                f"as in `{name} lbra ROUTINE`, and in an object that is linked rather than in a library."
            )


def unused_by_all(defines: Iterable[str], parts: Sequence[Binary]) -> list[str]:
    return [name for name in defines if all(name in part.unused_defines for part in parts)]
