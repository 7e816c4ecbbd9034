"""Directives that bring in more text: macros, includes and string variables."""

import re

from retrobench.targets.m6809.assembler.errors import Fatal, Problem, SourceLine
from retrobench.targets.m6809.assembler.operand import Operand
from retrobench.targets.m6809.assembler.source import split, split_lines
from retrobench.targets.m6809.assembler.state import AssemblerState, Handler, Macro

ARGUMENT = re.compile(r"(?=\S)((?:\\.|[^\s,])*),?", re.ASCII)
ESCAPED = re.compile(r"\\(.)")
PARAMETER = re.compile(r"\\([0-9*#])|\{([0-9]{1,9})\}")
FILE_NAME = re.compile(r""""([^"]+)"?|'([^']+)'?|(\S+)""", re.ASCII)
QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"?')
INTERPOLATION = re.compile(r"\\x([0-9a-fA-F]{2})|\\(.)|%\(([^)]*)\)")
STRING_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "e": "\x1b"}


def define_macro(state: AssemblerState, _flags: str) -> None:
    body = _macro_body(state)
    name = state.claim_label()
    if name.lower() in state.macros:
        raise Problem(f"macro {name} is already defined. Rename one of them.")
    state.macros[name.lower()] = Macro(name, body)
    state.symbols.new_scope()


def _macro_body(state: AssemblerState) -> list[SourceLine]:
    """Blank lines are left out, so they do not end the scope of the macro's local labels."""
    body: list[SourceLine] = []
    for statement in state.source:
        fields = split(statement.text)
        if fields and fields[1].lower() == "endm":
            return body
        if fields and any(fields):
            body.append(statement)
    raise Fatal("this macro never ends. Close it with an indented endm.")


def stray_endm(_state: AssemblerState, _comment: str) -> None:
    raise Problem("there is no macro to end here.")


def expand(macro: Macro, state: AssemblerState, text: str) -> None:
    operand = Operand(state, text)
    arguments = []
    match = operand.match(ARGUMENT)
    while match:
        arguments.append(ESCAPED.sub(r"\1", match[1]))
        match = operand.match(ARGUMENT)
    values = {str(number): argument for number, argument in enumerate([macro.name, *arguments])}
    values |= {"*": ",".join(arguments), "#": str(len(arguments))}

    def substitute(parameter: re.Match[str]) -> str:
        value = values.get(parameter[1] or str(int(parameter[2])), "")
        state.source.charge(0, len(value))
        return value

    call, symbols = state.statement, state.symbols
    if state.label:  # it belongs to the caller's scope
        state.define(state.claim_label(), state.layout.address, "label")
    outer_scope = symbols.scope
    state.source.push(
        [
            SourceLine(line.file, line.number, PARAMETER.sub(substitute, line.text), call)
            for line in macro.body
        ],
        lambda: setattr(symbols, "scope", outer_scope),
    )
    symbols.new_scope()


def _file_name(text: str) -> str:
    match = FILE_NAME.match(text)
    if not match:
        raise Problem("expected the name of a file.")
    if text.startswith(",", match.end()):
        raise Problem("a file can only be included whole. Take out what follows its name.")
    return "".join(match.groups(""))


def include(state: AssemblerState, text: str) -> None:
    state.source.open(*state.source.find(_file_name(text)), state.statement.caller)


def include_binary(state: AssemblerState, text: str) -> None:
    state.layout.emit(state.source.find(_file_name(text))[1])


def _general_string(state: AssemblerState, text: str) -> str:
    def interpolate(match: re.Match[str]) -> str:
        hexadecimal, escaped, variable = match.groups()
        if variable is None:
            return chr(int(hexadecimal, 16)) if hexadecimal else STRING_LETTERS.get(escaped, escaped)
        value = state.strings.get(variable, "")
        state.source.charge(0, len(value))
        return value

    if text and not text.startswith('"'):
        raise Problem("expected a string in double quotes.")
    match = QUOTED.match(text)
    return INTERPOLATION.sub(interpolate, match[1]) if match else ""


def set_string(state: AssemblerState, text: str) -> None:
    name, _, value = text.partition("=")
    state.strings[name] = _general_string(state, value)


def include_string(state: AssemblerState, text: str) -> None:
    lines = split_lines(_general_string(state, text))
    state.source.push([state.statement._replace(text=line) for line in lines])


MACROS: dict[str, Handler] = {
    "macro macr": define_macro,
    "endm": stray_endm,
    "include incl use": include,
    "includebin": include_binary,
    "setstr": set_string,
    "includestr": include_string,
}
