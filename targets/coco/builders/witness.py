"""What stands in for the tools in a project's own build. It runs one call, and notes what that made.

It looks while the call's files are still there: later steps may remove, overwrite or rename them.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from retrobench.harness.errors import LabError
from retrobench.targets.coco.builders import as_lwasm, builtin, lwtools, options, written
from retrobench.targets.coco.builders.binary import (
    CocoBinary,
    includes_in,
    linker_inputs,
    run_tool,
    with_values_joined,
)
from retrobench.targets.coco.builders.cmoc_call import CmocCall
from retrobench.targets.coco.builders.defines import (
    Defines,
    as_lwasm_reads,
    as_numbers,
    no_number,
    numbers_among,
    refuse_misread,
)
from retrobench.targets.coco.builders.options import c_macros, define_flags
from retrobench.targets.coco.builders.passed_on import Trial, defines_passed_on
from retrobench.targets.coco.builders.written import Written
from retrobench.targets.m6809.symbol_files import parse_symbols, section_starts

COMMAND = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
PIPES = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


@dataclass(frozen=True)
class Orders:
    """The lab leaves these in the file `orders`, in its folder. That file's time is the build's start."""

    tool: str  # the name by which a Makefile calls the toolchain
    cc: str | None
    flags: Sequence[str]
    defines: Defines
    trials: Sequence[Trial]
    home: str = ""  # the benchmark's folder, in the copy

    @property
    def written(self) -> list[Written]:
        return [trial.written for trial in self.trials]


@dataclass(frozen=True)
class Product:
    """A file that a call wrote."""

    tool: str
    binary: CocoBinary
    linked: Mapping[Path, bytes] = field(default_factory=dict)  # those of a link's files that the build wrote
    passed_on: Collection[str] = ()  # the call's own defines that come from a setting


def products_noted(own: Path) -> list[Product]:
    """Oldest first."""
    notes = sorted(own.glob("notes/*.products"), key=lambda file: file.stat().st_mtime_ns)
    return [product for file in notes for product in pickle.loads(file.read_bytes())]


def is_new(file: Path, own: Path) -> bool:
    """Did this build write it?"""
    return file.stat().st_mtime_ns >= (own / "orders").stat().st_mtime_ns


def main() -> None:
    own, (tool, *arguments) = Path(os.environ["RETROBENCH_OWN"]), sys.argv[1:]
    orders = pickle.loads((own / "orders").read_bytes())
    watch = {"lwasm": _lwasm, "lwlink": _lwlink, "cmoc": _cmoc}.get(tool, _other)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            products = watch(
                orders, _with_pipes_saved(arguments, scratch) if tool == "lwasm" else arguments, own
            )
    except (LabError, OSError) as error:
        sys.exit(f"error: {error}")
    with tempfile.NamedTemporaryFile(dir=own / "notes", suffix=".products", delete=False) as note:
        pickle.dump(products, note)


def _with_pipes_saved(arguments: list[str], scratch: str) -> list[str]:
    """A source is read several times, and a pipe can be read only once."""
    saved = {}
    for name in options.parse(arguments).sources:
        if name.startswith(PIPES):
            saved[name] = Path(scratch, Path(name).name)
            saved[name].write_bytes(Path(name).read_bytes())
    return [str(saved.get(each, each)) for each in arguments]


def _run(argv: Sequence[str]) -> str:
    """As if the build had run it itself. Gives what it printed."""
    done = subprocess.run(argv, capture_output=True, check=False)
    sys.stdout.buffer.write(done.stdout)
    sys.stderr.buffer.write(done.stderr)
    if done.returncode:
        sys.exit(done.returncode)
    return (done.stdout + done.stderr).decode(errors="replace")


def _lwasm(orders: Orders, arguments: list[str], _own: Path) -> list[Product]:
    if orders.tool == "lwasm":
        cc, flags = orders.cc, with_values_joined(orders.flags)  # after a source, lwasm misreads `-I dir`
        defines: Defines = as_numbers({**options.parse(flags).defines, **orders.defines})
    else:  # for the assembly beside CMOC's C
        cc, flags, defines = "lwasm", [], numbers_among(c_macros(orders.flags, orders.defines))
    given = options.parse(arguments).defines
    passed_on = {name: given[name] for name in defines_passed_on(orders.trials, arguments)}
    refuse_misread(passed_on)
    arguments = [*_includes(flags, orders.home), *arguments, *flags, *define_flags(defines)]
    defines = {**passed_on, **numbers_among(passed_on), **defines}  # the last of two defines wins
    as_read = {name: as_lwasm_reads(value) for name, value in given.items()} | defines
    asked = replace(options.parse(arguments), defines=as_read, fixed_defines=list(defines))
    if cc:
        _run([cc, *arguments])
        if not asked.sources or {"--depend", "--dependnoerr", "--preprocess", "-P"} & {*asked.others}:
            return []
        binary = lwtools.assemble_one(cc, asked, Path.cwd())
        for name, value in defines.items():
            if isinstance(value, str) and name not in binary.unused_defines:
                raise no_number(name, value)  # lwasm has taken it for 0, even if it is a label
    else:
        binary = builtin.described(as_lwasm.run(asked), asked, Path.cwd())
    written.check_assembly(asked, binary, orders.written)
    not_given = [name for name in orders.defines if name not in defines]
    binary = replace(binary, unused_defines=[*binary.unused_defines, *not_given])
    return [Product("lwasm", binary, passed_on=list(passed_on))]


def _includes(flags: Sequence[str], home: str) -> list[str]:
    """The lab's folders of includes, to go before the call's own: the first that has a file wins."""
    return [f"-I{os.path.relpath(Path(home, each))}" for each in includes_in(flags)]


def _lwlink(orders: Orders, arguments: list[str], own: Path) -> list[Product]:
    """It links twice, to have a map."""
    _run(["lwlink", *arguments])
    inputs = linker_inputs(arguments, Path.cwd())
    if not inputs:
        return []
    with tempfile.TemporaryDirectory() as scratch:
        output, link_map = Path(scratch, "output"), Path(scratch, "map")
        run_tool(["lwlink", *arguments, f"--output={output}", f"--map={link_map}"], Path.cwd())
        data, mapped = output.read_bytes(), link_map.read_bytes()
    binary = CocoBinary(data, "", "", symbols=parse_symbols(mapped), section_starts=section_starts(mapped))
    return [_link("lwlink", replace(binary, inputs=inputs, unused_defines=list(orders.defines)), own)]


def _cmoc(orders: Orders, arguments: list[str], own: Path) -> list[Product]:
    passed_on = defines_passed_on(orders.trials, arguments)
    arguments = [*_includes(orders.flags, orders.home), *arguments, *orders.flags]
    macros = c_macros(orders.flags, orders.defines)
    with tempfile.TemporaryDirectory() as scratch:
        call = CmocCall(str(orders.cc), arguments, macros, passed_on, Path.cwd(), Path(scratch))
        said = [line for line in _run(call.argv).splitlines() if not line.startswith("<command")]  # ours won
        objects, program = call.objects("\n".join(said), orders.written), call.program()
    products = [Product("cmoc", each, passed_on=list(passed_on)) for each in objects]
    return [*products, _link("cmoc", program, own)] if program else products


def _link(tool: str, binary: CocoBinary, own: Path) -> Product:
    return Product(tool, binary, {file: file.read_bytes() for file in binary.inputs if is_new(file, own)})


def _other(orders: Orders, arguments: list[str], _own: Path) -> list[Product]:
    """Its command line is unknown, so its products are the files that changed while it ran."""
    root = os.environ["RETROBENCH_COPY"]
    before = written.files_in(root)
    _run([str(orders.cc), *arguments, *orders.flags])
    new = [file for file, _ in written.files_in(root) - before]
    unused = list(orders.defines)
    return [
        Product(orders.tool, CocoBinary(file.read_bytes(), "", "", unused_defines=unused)) for file in new
    ]
