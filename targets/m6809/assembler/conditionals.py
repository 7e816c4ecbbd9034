"""Conditional assembly. A true condition does nothing; a false one skips to its else or endc."""

import operator
import re
from collections.abc import Callable
from functools import partial

from retrobench.targets.m6809.assembler.errors import Problem
from retrobench.targets.m6809.assembler.operand import Operand, first_word
from retrobench.targets.m6809.assembler.source import split
from retrobench.targets.m6809.assembler.state import AssemblerState, Handler

STRING_ARGUMENT = re.compile(r"""(?:"([^"]*)"?|'([^']*)'?|([^\s,]*)),?""", re.ASCII)
STRING_TEST = re.compile(r"(i?)([ps]?)(eq|ne)")


def compares(test: Callable[[int, int], bool], state: AssemblerState, text: str) -> bool:
    operand = Operand(state, text)
    operand.undefined_is_zero = "condundefzero" in state.pragmas
    return test(operand.constant(), 0)


def is_defined(state: AssemblerState, text: str) -> bool:
    names = first_word(text).split("|")
    if "&" in names[-1] or not all(names):
        raise Problem("expected a symbol, or several with | between them.")
    return any(state.symbols.find(state.symbols.key(name)) for name in names)


def has_pragma(state: AssemblerState, text: str) -> bool:
    return any(state.pragmas.holds(spelling) for spelling in first_word(text).split("|"))


def strings_compare(state: AssemblerState, text: str) -> bool:
    operand = Operand(state, text)

    def argument() -> str:
        match = operand.match(STRING_ARGUMENT)
        return "".join(match.groups("")) if match else ""

    test = STRING_TEST.fullmatch(argument().lower())
    if not test:
        raise Problem("ifstr compares by eq, ne, peq, pne, seq or sne, each with i before it to ignore case.")
    caseless, part, relation = test.groups()
    length = argument() if part else "0"
    if not re.fullmatch("[0-9]+", length):
        raise Problem(f"ifstr {test[0]} takes a length first, as in ifstr {test[0]},2,one,other.")
    strings = [argument(), argument()]
    if part:
        count = int(length)
        strings = [s[:count] if part == "p" else s[max(len(s) - count, 0) :] for s in strings]
    first, second = map(str.lower, strings) if caseless else strings
    return (first == second) == (relation == "eq")


TESTS: dict[str, Callable[[AssemblerState, str], bool]] = {
    "if": partial(compares, operator.ne),
    **{
        f"if{name}": partial(compares, getattr(operator, name))
        for name in ("eq", "ne", "lt", "le", "gt", "ge")
    },
    "ifdef": is_defined,
    "ifndef": lambda state, text: not is_defined(state, text),
    "ifpragma": has_pragma,
    "ifopt": has_pragma,
    "ifstr": strings_compare,
    # These ask which pass this is. lwasm reads its source once, and takes both.
    "ifp1": lambda _state, _text: True,
    "ifp2": lambda _state, _text: True,
}


def skip(state: AssemblerState, _comment: str = "") -> None:
    """Pass over lines up to the matching else or endc. As in lwasm, blank lines and ! labels still count."""
    state.label = ""
    depth, in_macro = 1, False
    for statement in state.source:
        fields = split(statement.text)
        if not fields:
            continue
        label, operation = fields[0], fields[1].lower()
        if not label and not operation:
            state.symbols.new_scope()
        if operation in ("macro", "macr", "endm"):
            in_macro = operation != "endm"
        elif not in_macro:
            depth += (operation in TESTS) - (operation in ("endc", "endif"))
        if label == "!":
            state.symbols.previous_point = state.symbols.pass_point().value = state.layout.address
        if depth == 0 or (depth == 1 and operation == "else" and not in_macro):
            state.label = label if label != "!" else ""
            return
    state.warn("this has no endc, so the rest of the source was skipped.")


def conditional(test: Callable[[AssemblerState, str], bool], state: AssemblerState, text: str) -> None:
    if not test(state, text):
        skip(state)


CONDITIONALS: dict[str, Handler] = {
    **{name: partial(conditional, test) for name, test in TESTS.items()},
    "else": skip,
    "endc endif": lambda _state, _comment: None,
}
