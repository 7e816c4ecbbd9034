"""Building with the project's own `make` or `build` commands. The binary must come from the toolchain."""

import contextlib
import pickle
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.builders.commands import Made, run_commands
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.hidden_headers import Reading, refuse_hidden_headers
from retrobench.targets.builders.idle_settings import refuse_idle_settings
from retrobench.targets.builders.local_folder import local_copy
from retrobench.targets.builders.macros import refuse_unknown_macros
from retrobench.targets.builders.rebuilds import Rebuilds
from retrobench.targets.builders.scripts import stand_in
from retrobench.targets.builders.settings import settings_of
from retrobench.targets.coco.builders import builtin, cmoc, lwtools, witness
from retrobench.targets.coco.builders.binary import CocoBinary, includes_in, require_names_kept, unused_by_all
from retrobench.targets.coco.builders.defines import numbers_among
from retrobench.targets.coco.builders.options import define_flags
from retrobench.targets.coco.builders.passed_on import (
    defines_passed_on,
    refuse_cut_short,
    refuse_undone,
    try_other_settings,
)
from retrobench.targets.coco.builders.ready_built import map_beside, with_symbols
from retrobench.targets.coco.builders.witness import Orders, Product
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.symbol_files import parse_symbols

OBJECT_MARK = b"LWOBJ16"  # begins each object file, in a library too


def build(job: Job, toolchain: Toolchain) -> Binary:
    tool, flags = _tool_of(toolchain), [*toolchain.flags, *job.variant.flags]
    if job.variant.libs or toolchain.libs:
        raise BuildFailed("libs cannot reach a CoCo project's own build. Name them in its Makefile.")
    if job.variant.defines and tool not in ("lwasm", "cmoc"):
        raise BuildFailed(f"The lab cannot give defines to {tool}. Put them in flags, in its own form.")
    cc = toolchain.cc and str(Path(shutil.which(toolchain.cc) or toolchain.cc).absolute())
    orders = Orders(tool, cc, flags, job.defines, try_other_settings(job, flags))
    with local_copy(job, flags) as folder:
        made = _run(job, orders, folder)
        products = witness.products_noted(Path(folder.own))
        rebuilds = Rebuilds(job.variant, made, folder, _passed_on_in_vain(orders, made, products))
        parts = _parts_of(made.data, products)
        if not any(part.tool == tool for part in parts):
            raise BuildFailed(
                f"`{made.shown}` never called {tool} by that name to make {job.variant.binary}, so the "
                f"toolchain {toolchain.name} did not build it. Choose the toolchain that does, or add one to "
                f"lab.toml. If a later step changes the program, let binary name the file before that step."
            )
        added = [*flags, *define_flags(job.defines)]
        calls = [[*call.args, *added] for call in made.calls if call.tool == tool]
        refuse_undone(list(settings_of(job.variant)), calls)
        binary = replace(_in_the_users_files(parts[0].binary, folder), data=made.data)
        if not binary.labels:
            binary = with_symbols(binary, binary.symbols or _symbols_beside(job, folder, made))
        require_names_kept([part.binary for part in parts], binary)
        read = [file for part in parts for file in part.binary.inputs]
        if tool == "lwasm":
            _refuse_calls_by_path(read, products, folder, made)
        refuse_hidden_headers([_reading(read, made, flags, folder)], folder, made.log)
        outside = [file for file in read if not file.is_relative_to(folder.root) and file.is_file()]
        ready_built = "".join(f"; with ready-built {file.name}" for file in _linked_as_they_are(parts[0]))
        inputs = [*made.inputs, *outside]
        idle = _idle_defines(job, orders, made, parts, products)
        refuse_unknown_macros(
            job.variant, inputs, lambda name: name in idle or _is_idle(name, job, orders, made)
        )
        refuse_idle_settings(job, made, rebuilds)
        refuse_cut_short(job.variant, orders.trials, made, folder)
    return replace(
        binary,
        compiler_version=_version(toolchain, tool),
        flags=f"{shlex.join([Path(toolchain.cc or 'builtin').name, *flags])}; {made.shown}{ready_built}",
        inputs=inputs,
        unused_defines=idle,
    )


def _reading(read: Sequence[Path], made: Made, flags: Sequence[str], folder: BuildFolder) -> Reading:
    calls = [(folder.home, flags), *((call.cwd, call.args) for call in made.calls)]
    places = [folder.absolute(place, cwd) for cwd, words in calls for place in includes_in(words)]
    return Reading(list(map(str, read)), places)


def _tool_of(toolchain: Toolchain) -> str:
    """The name by which a Makefile calls it."""
    if cmoc.is_cmoc(toolchain):
        return "cmoc"
    name = Path(toolchain.cc or "lwasm").name
    return "lwasm" if "lwasm" in name else name


def _version(toolchain: Toolchain, tool: str) -> str:
    if not toolchain.cc:
        return builtin.compiler_version()
    return lwtools.compiler_version(toolchain.cc) if tool == "lwasm" else cmoc.compiler_version(toolchain.cc)


def _run(job: Job, orders: Orders, folder: BuildFolder) -> Made:
    watched = ["lwlink", orders.tool, *(["lwasm"] if orders.tool == "cmoc" else [])]
    tools = {"cmoc": stand_in('echo "error: this build calls cmoc. Use -c cmoc." >&2; exit 1')}
    tools |= {name: stand_in(f'exec {shlex.join([*witness.COMMAND, name])} "$@"') for name in watched}
    folder.put({f"{folder.own}/orders": pickle.dumps(replace(orders, home=folder.home))})
    return run_commands(job, folder, tools, variables={})


def _parts_of(data: bytes, products: Sequence[Product]) -> list[Product]:
    """The product that is this program, under any name or padding; and then the objects linked into it."""
    program = _loaded(data)
    for maker in reversed(products):
        if _loaded(maker.binary.data) == program:
            return [maker, *(part for file in maker.linked for part in _objects_in(file, maker, products))]
    return []


def _loaded(data: bytes) -> decb.Image | bytes:
    with contextlib.suppress(UsageError):
        return decb.parse(data)
    return data


def _objects_in(file: Path, link: Product, products: Sequence[Product]) -> list[Product]:
    rest, found = link.linked[file], []
    is_library = not rest.startswith(OBJECT_MARK)
    for product in reversed(products):
        if product.binary.data.startswith(OBJECT_MARK) and product.binary.data in rest:
            rest = rest.replace(product.binary.data, b"")
            found.append(product)
    if OBJECT_MARK in rest:
        raise BuildFailed(
            f"The build writes {file.name} without the toolchain, and links it in. "
            "Call the assembler or compiler by its plain name, not by a path."
        )
    if is_library:  # the linker may have left a member out, so what that uses proves nothing
        unused = link.binary.unused_defines
        return [replace(each, binary=replace(each.binary, unused_defines=unused)) for each in found]
    return found


def _linked_as_they_are(link: Product) -> list[Path]:
    """The objects and libraries that this build did not write."""
    found = (file for file in link.binary.inputs if file not in link.linked and file.is_file())
    return [file for file in found if OBJECT_MARK in file.read_bytes()]


def _refuse_calls_by_path(
    read: Sequence[Path], products: Sequence[Product], folder: BuildFolder, made: Made
) -> None:
    """The lab sees no such call, so an overlay that one assembles would miss the flags and defines."""
    known = {product.binary.data for product in products}
    written = [
        file
        for file in read
        if file.is_relative_to(folder.root)
        and (not file.exists() or (witness.is_new(file, Path(folder.own)) and file.read_bytes() not in known))
    ]
    if not written:
        return
    texts = [made.shown, made.log]
    if "=lwasm" not in made.shown:  # which overrides a Makefile's own path
        texts += [file.read_text("latin-1") for file in made.inputs]
    for line in "\n".join(texts).splitlines():
        for word in [] if line.lstrip().startswith(("#", ";", "*")) else line.split():
            if word.endswith("/lwasm") and "://" not in word and not Path(folder.absolute(word)).is_dir():
                raise BuildFailed(
                    f"The build calls {word}, which the lab cannot watch, and may make {written[0].name} "
                    "with it. Call lwasm by its plain name."
                )


def _passed_on_in_vain(orders: Orders, made: Made, products: Sequence[Product]) -> set[str]:
    """The defines that come from a setting, and whose value no call used."""
    names = {name for call in made.calls for name in defines_passed_on(orders.trials, call.args)}
    return names.difference(*(set(each.passed_on) - set(each.binary.unused_defines) for each in products))


def _idle_defines(
    job: Job, orders: Orders, made: Made, parts: Sequence[Product], products: Sequence[Product]
) -> list[str]:
    unused = unused_by_all(job.defines, [part.binary for part in parts])
    nowhere = unused_by_all(unused, [product.binary for product in products])
    return [name for name in unused if name in nowhere or _makes_no_difference(name, job, orders, made)]


def _makes_no_difference(name: str, job: Job, orders: Orders, made: Made) -> bool:
    """For a define that only some other call uses, whose product may or may not go into the program."""
    defines = {**job.defines, name: numbers_among(job.defines).get(name, 0) ^ 1}
    return _gives_the_same(job, replace(orders, defines=defines), made)


def _is_idle(name: str, job: Job, orders: Orders, made: Made) -> bool:
    """Does a -D of the variant's give the toolchain this name, where another name would do as well?"""
    option = re.compile(rf"((?<![\w-])-D ?|^){name}\b")

    def renamed(words: Sequence[str]) -> list[str]:
        return [option.sub(r"\1retrobench_other", word) for word in words]

    heard = [*orders.flags, *(word for call in made.calls if call.tool == orders.tool for word in call.args)]
    if renamed(heard) == heard:
        return False
    variant = job.variant
    commands = {"make": variant.make and renamed(variant.make), "build": renamed(variant.build)}
    other = replace(job, variant=variant.model_copy(update=commands))
    return _gives_the_same(other, replace(orders, flags=renamed(orders.flags)), made)


def _gives_the_same(job: Job, orders: Orders, made: Made) -> bool:
    with contextlib.suppress(BuildFailed), local_copy(job, orders.flags) as folder:
        return _run(job, orders, folder).data == made.data
    return False


def _symbols_beside(job: Job, folder: BuildFolder, made: Made) -> dict[str, int]:
    """For another assembler: only from a map that this build wrote. The contract's labels may not be lost."""
    program = Path(folder.absolute(str(job.variant.binary)))
    beside = map_beside(program)
    is_ours = beside and witness.is_new(beside, Path(folder.own))
    symbols = parse_symbols(beside.read_bytes()) if beside and is_ours else {}
    for file in [] if symbols else made.inputs:
        if re.search(rb"(?m)^_?bench_run\b", file.read_bytes()):
            raise BuildFailed(
                f"{file.name} has the label bench_run, but the build leaves no labels, so the lab cannot "
                f"find it. Have the assembler write them to {program.with_suffix('.map').name}."
            )
    return symbols


def _in_the_users_files(binary: CocoBinary, folder: BuildFolder) -> CocoBinary:
    originals = {file: folder.original(str(file)) or file for file, _ in set(binary.instructions.values())}
    return replace(
        binary,
        instructions={at: (originals[file], line) for at, (file, line) in binary.instructions.items()},
        warnings=[note.replace(folder.root, "") for note in binary.warnings],
    )
