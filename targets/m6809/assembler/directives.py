"""Directives that set addresses, symbols and pragmas; and the table of all directives."""

from collections.abc import Callable
from functools import partial

from retrobench.targets.m6809.assembler.conditionals import CONDITIONALS
from retrobench.targets.m6809.assembler.data import DATA
from retrobench.targets.m6809.assembler.errors import Fatal, Problem
from retrobench.targets.m6809.assembler.macros import MACROS
from retrobench.targets.m6809.assembler.operand import Operand, first_word
from retrobench.targets.m6809.assembler.pragmas import SPELLINGS, Pragmas
from retrobench.targets.m6809.assembler.state import AssemblerState, Handler
from retrobench.targets.m6809.assembler.symbols import SymbolKind


def origin(state: AssemblerState, text: str) -> None:
    address = Operand(state, text).last_expression()
    state.before_org = state.layout.address
    state.layout.address = state.layout.entries[-1].address = address


def previous_origin(state: AssemblerState, _comment: str) -> None:
    if state.before_org is None:
        raise Problem("there is no org above this line to undo.")
    state.layout.address = state.layout.entries[-1].address = state.before_org


def assign(kind: SymbolKind, state: AssemblerState, text: str) -> None:
    name = state.claim_label()
    names_this_place = kind == "constant" and first_word(text) == "*"
    state.define(name, Operand(state, text).last_expression(), "label" if names_this_place else kind)


def set_direct_page(state: AssemblerState, text: str) -> None:
    state.direct_page = Operand(state, text).constant() & 0xFF


def end(state: AssemblerState, text: str) -> None:
    if "m80ext" in state.pragmas and len(state.source.folders) > 1:
        return
    state.source.stop()
    if text and not text.startswith(";"):
        state.end = state.statement, Operand(state, text).last_expression()


def pragma(state: AssemblerState, text: str) -> None:
    for spelling in first_word(text).split(","):
        state.pragmas.apply(spelling)


def lenient_pragma(action: Callable[[Pragmas, str], None], state: AssemblerState, text: str) -> None:
    for spelling in first_word(text).lower().split(","):
        if spelling in SPELLINGS:
            action(state.pragmas, spelling)


def error(_state: AssemblerState, text: str) -> None:
    raise Problem(text or "the source asks for an error here.")


def needs_linker(state: AssemblerState, _text: str) -> None:
    if state.sketching:
        state.label = ""
        return
    raise Fatal(
        f"{state.layout.entries[-1].operation} is for object files and OS-9 modules, "
        "and this assembler writes only DECB and raw binaries. Use lwasm for those."
    )


_OTHERS: dict[str, Handler] = {
    "org": origin,
    "reorg": previous_origin,
    "equ =": partial(assign, "constant"),
    "set": partial(assign, "variable"),
    "setdp": set_direct_page,
    "end .end": end,
    "pragma": pragma,
    "*pragma **pragma opt": partial(lenient_pragma, Pragmas.apply),
    "*pragmapush": partial(lenient_pragma, Pragmas.save),
    "*pragmapop": partial(lenient_pragma, Pragmas.restore),
    "error": error,
    "warning msg": AssemblerState.warn,
    "nam ttl pag page spc .module .bank": lambda _state, _text: None,
    "section sect .area endsection endsect export .globl extern external import extdep": needs_linker,
    "os9 mod emod": needs_linker,
}

DIRECTIVES = {
    name: handler
    for names, handler in (DATA | CONDITIONALS | MACROS | _OTHERS).items()
    for name in names.split()
}
