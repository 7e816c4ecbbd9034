"""The one pass over the source: each line goes to the handler for its operation."""

import contextlib
import re
from collections.abc import Mapping
from functools import partial

from retrobench.targets.m6809.assembler.data import instantiate
from retrobench.targets.m6809.assembler.directives import DIRECTIVES
from retrobench.targets.m6809.assembler.errors import FOR_6309, AssemblyError, Problem, SourceLine, as_source
from retrobench.targets.m6809.assembler.layout import Placement
from retrobench.targets.m6809.assembler.macros import expand
from retrobench.targets.m6809.assembler.mnemonics import EXTRAS, INSTRUCTIONS, ONLY_6309, instruction
from retrobench.targets.m6809.assembler.operand import Operand
from retrobench.targets.m6809.assembler.source import split
from retrobench.targets.m6809.assembler.state import AssemblerState, Handler
from retrobench.targets.m6809.assembler.values import Offset, Unknown

MAX_LINE = 4096
BUILT_IN = INSTRUCTIONS | DIRECTIVES
LABEL = re.compile(r"(?![$@]\d)(?:[A-Za-z_@$.]|[\d?][\w.]*[$@?])[\w.@$?]*", re.ASCII)


def predefine(state: AssemblerState, defines: Mapping[str, int | str]) -> None:
    for name, value in defines.items():
        text = as_source(value) if isinstance(value, str) else f"{value:d}"
        state.statement = SourceLine(f"-D {name}={value}", 0, "")
        try:
            _check_label(as_source(name).lstrip("0123456789") or "_")  # ifdef can ask for one such as 6309
            _check_length(text)
            operand = Operand(state, text.strip())
            is_one_word = len(text.replace("' ", "'_").split()) < 2  # the rest would pass for a comment
            state.define(
                name, operand.last_expression() if is_one_word else Offset(Unknown(text)), "variable"
            )
        except Problem as problem:
            state.report(state.statement, problem)


def read(state: AssemblerState) -> None:
    for statement in state.source:
        state.statement = statement
        try:
            _read_line(state, statement)
        except Problem as problem:
            state.report(statement, problem)
    if state.open_struct:
        state.report(state.statement, Problem(f"struct {state.open_struct.name} never ends. Add endstruct."))
    state.symbols.close()


def read_past_end(state: AssemblerState) -> dict[str, SourceLine]:
    """The symbols that the lines after `end` would define. Notes may stand there, so nothing is a fault."""
    known = set(state.symbols.defined)
    state.sketching = True
    with contextlib.suppress(AssemblyError):
        while state.source.resume():
            read(state)
    operations = {"", *BUILT_IN, *ONLY_6309, *state.macros, *map(str.lower, state.structs)}
    found = {}
    for key, symbol in state.symbols.defined.items():
        if key not in known:
            _, operation, _ = split(symbol.statement.text) or ("", "", "")
            if operation.lower() in operations or operation[0] in "*;#":
                found[key[0]] = symbol.statement
    return found


def _read_line(state: AssemblerState, statement: SourceLine) -> None:
    fields = split(statement.text)
    label, written, rest = fields or ("", "", "")
    operation = written.lower()
    entry = Placement(statement, operation, state.layout.address, "output" in state.pragmas)
    state.layout.entries.append(entry)
    if not label and not operation:
        if fields:
            state.symbols.new_scope()
        return
    point = state.symbols.pass_point() if label == "!" else None
    state.label = "" if point else label
    if state.label and operation not in ("macro", "macr"):
        _check_label(label)
        if operation[:1] in ("", "#") and label.lower() in INSTRUCTIONS and f"{label}:" not in statement.text:
            state.warn(f"{label} is in column 1, so it is a label. If it is an instruction, indent it.")
    if point:
        point.value = entry.address
    try:
        handler = _handler(state, label, written, operation)
        if handler:
            _check_length(rest)
            handler(state, rest)
    finally:
        # Only now, as in lwasm: to its own line a label is still a forward reference.
        if point:
            state.symbols.previous_point = point.value
        if state.label:
            state.define(state.label, entry.address, "label")
    if state.open_struct and entry.size:
        raise Problem("a struct can hold only rmb, rmd, rmq and other structs. Is its endstruct missing?")


def _handler(state: AssemblerState, label: str, written: str, operation: str) -> Handler | None:
    if operation in state.macros and ("shadow" in state.pragmas or not _built_in(state, operation)):
        return partial(expand, state.macros[operation])
    operation = operation.removeprefix("??")  # this prefix gets past a macro of the same name
    if operation in DIRECTIVES:
        return DIRECTIVES[operation]
    handler = instruction(operation, state.pragmas)
    if handler:
        state.layout.entries[-1].cpu = "6309" if state.pragmas.for_6309 else "6809"
        return handler
    if written in state.structs:
        return partial(instantiate, state.structs[written])
    if operation[:1] in "*;#":  # nothing, or a comment
        return None
    raise Problem(_why_unknown(label, written[:40]))


def _built_in(state: AssemblerState, operation: str) -> bool:
    return operation in DIRECTIVES or instruction(operation, state.pragmas) is not None


def _why_unknown(label: str, written: str) -> str:
    operation = written.lower()
    pragma = next((name for name, extras in EXTRAS.items() if operation in extras), None)
    if operation in ONLY_6309:
        other_way = f" Or add pragma {pragma} for a 6809 equivalent." if pragma else ""
        return f"{written} is a 6309 instruction, and this is for the 6809. {FOR_6309}{other_way}"
    if pragma:
        return f"{written} is not a 6809 instruction. Add pragma {pragma} to have it translated."
    if label.lower() in BUILT_IN:
        return f"{label} is in column 1, so it was read as a label. Indent it."
    if not (written.isascii() and written.isprintable()):
        return (
            f"{written} holds a character that is not plain ASCII. Retype it; or is this not a source file?"
        )
    return (
        f"{written} is not an instruction, a directive or a macro defined above. "
        "A label starts in column 1 or ends with a colon."
    )


def _check_label(label: str) -> None:
    _check_length(label)
    if not LABEL.fullmatch(label):
        raise Problem(
            f"{label[:40]} cannot be a label. Use ASCII letters, digits and _ . @ ? $, with no digit first."
        )


def _check_length(text: str) -> None:
    if len(text) > MAX_LINE:
        raise Problem(f"the line is longer than {MAX_LINE:,} characters. Split it.")
