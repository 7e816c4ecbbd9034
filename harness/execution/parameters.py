"""How parameters reach a program: in its arguments and flags, as macros, or through the reference."""

import contextlib
import os
import re
import shlex
from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from pathlib import Path
from typing import Any

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.params import spell
from retrobench.harness.errors import UsageError
from retrobench.harness.model.variant import Variant
from retrobench.harness.model.workload import Params, Value

PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}]+)\}")  # ${name} is the shell's, or make's
DEFINE = re.compile(r"(?:-D ?|--define=)(\w+)=(.*)", re.DOTALL)
PLAIN_TO_A_SHELL = re.compile(r"[-\w =+,./:@%]*")
ARITHMETIC = re.compile(r"(?!.*[\d)] *\()[-+*/%(). 0-9]+")  # with no calls


class WatchedParams(dict[str, Value]):
    """The parameters as a reference gets them. It notes which ones are read."""

    def __init__(self, values: Params) -> None:
        super().__init__(values)
        self.unread = set(values)

    def anew(self) -> "WatchedParams":
        """For one call, which may change it. What that reads is noted here too."""
        copy = WatchedParams(dict(super().items()))
        copy.unread = self.unread
        return copy

    def __getitem__(self, key: str) -> Value:
        self.unread.discard(key)
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:  # overriding it makes dict(params) and **params use __getitem__
        return super().__iter__()

    def get(self, key: str, default: Any = None) -> Any:
        self.unread.discard(key)
        return super().get(key, default)

    def pop(self, key: str, *default: Any) -> Any:
        self.unread.discard(key)
        return super().pop(key, *default)

    def setdefault(self, key: str, default: Any = None) -> Any:
        self.unread.discard(key)
        return super().setdefault(key, default)

    def items(self) -> ItemsView[str, Value]:  # type: ignore[override]
        return dict(self).items()

    def values(self) -> ValuesView[Value]:  # type: ignore[override]
        return dict(self).values()


def placeholders(variant: Variant) -> set[str]:
    """The names that stand between braces, wherever they are filled in."""
    words = (*variant.args, *variant.flags, *map(str, variant.defines.values()), *variant.env.values())
    return names_in([*words, *variant.libs, *(variant.make or []), *variant.build])


def names_in(words: Iterable[str]) -> set[str]:
    return {name for word in words for name in PLACEHOLDER.findall(word)}


def split_defines(variant: Variant, params: Params) -> tuple[list[str], list[tuple[str, str]]]:
    """Its other flags; and each macro, of `defines` or `flags`, whose text holds a parameter.

    Those go to the builder as defines, and so it checks that they have an effect.
    """

    def holds_one(text: str) -> bool:
        return any(name in params for name in PLACEHOLDER.findall(text))

    placed = [(name, str(text)) for name, text in variant.defines.items() if holds_one(str(text))]
    flags: list[str] = []
    for flag in variant.flags:
        second_word = flags[-1:] == ["-D"]
        define = DEFINE.fullmatch(f"-D{flag}" if second_word else flag)
        if define and holds_one(define[2]):
            placed.append((define[1], define[2]))
            if second_word:
                flags.pop()
        else:
            flags.append(flag)
    return flags, placed


def filled_in(benchmark: Benchmark, variant: Variant, params: Params) -> Variant:
    """With each `{name}` replaced. A file that `args` or `env` names is shipped with the program."""
    texts = {key: _as_text(benchmark, value) for key, value in params.items()}

    numbers = {key: value for key, value in params.items() if isinstance(value, bool | float)}
    in_macros = texts | {key: str(as_macro(value)) for key, value in numbers.items()}

    def fill(word: str, values: Mapping[str, str] = texts) -> str:
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)

    other_flags, placed = split_defines(variant, params)
    flags = []
    for flag in other_flags:
        if PLACEHOLDER.fullmatch(flag) and flag[1:-1] in texts:  # it may hold several flags, or none
            flags += fill(flag).split()
        else:
            flags.append(fill(flag))
    for key in names_in(variant.build) & texts.keys():
        if not PLAIN_TO_A_SHELL.fullmatch(texts[key]):
            raise UsageError(
                f"{key}={texts[key]!r} would not stay text in a build command. Give a plainer value."
            )
    given = sorted(names_in([*variant.args, *variant.env.values()]))
    update = {
        "args": list(map(fill, variant.args)),
        "flags": flags,
        "libs": [word for word in map(fill, variant.libs) if word],
        "make": variant.make and [word for word in map(fill, variant.make) if word],
        "build": list(map(fill, variant.build)),
        "defines": variant.defines | {name: fill(text, in_macros) for name, text in placed},
        "env": {name: fill(text) for name, text in variant.env.items()},
        "files": [*variant.files, *(texts[key] for key in given if isinstance(params.get(key), Path))],
    }
    return variant.model_copy(update=update)


def ops_of(benchmark: Benchmark, params: Params) -> int | None:
    """The `ops` of bench.toml, which may be a formula."""
    ops = benchmark.config.ops
    if not isinstance(ops, str):
        return ops
    formula = PLACEHOLDER.sub(lambda found: f"({spell(params.get(found[1], found[0]))})", ops)
    with contextlib.suppress(ArithmeticError, SyntaxError, TypeError, ValueError):
        if ARITHMETIC.fullmatch(formula):
            number = eval(formula)
            if number >= 1 and number == int(number):
                return int(number)
    example = next(
        (f"2 * {{{key}}}" for key, value in params.items() if type(value) is int and value > 0), "4096"
    )
    raise UsageError(
        f"{benchmark.folder / 'bench.toml'}: ops comes to {formula}, which is not a whole number above 0. "
        f'Write a formula of numbers and numeric parameters, such as ops = "{example}".'
    )


def as_macros(variant: Variant, params: Params) -> dict[str, int | str]:
    """With no reference to pass them on, those that are not placeholders become macros in upper case."""
    placed = placeholders(variant)
    return {
        key.upper(): as_macro(value)
        for key, value in params.items()
        if value is not None and key not in placed
    }


def refuse_clashes(benchmark: Benchmark, name: str, params: Params, macros: Mapping[str, int | str]) -> None:
    """A macro that the parameters set must get no other value: the row could not name both."""
    variant = benchmark.config.variants[name]
    filled = filled_in(benchmark, variant, params)
    placed = split_defines(variant, params)[1]
    own = [(macro, str(value)) for macro, value in variant.defines.items() if (macro, value) not in placed]
    own += [(macro, str(value)) for macro, value in filled.defines.items()]
    own += re.findall(r"(?:^| )(?:-D ?|--define=)(\w+)=?(\S*)", shlex.join(filled.flags))
    wanted = {macro: filled.defines[macro] for macro, _ in placed} | dict(macros)
    for macro, text in own:
        if macro in wanted and text != str(wanted[macro]):
            raise UsageError(
                f"{benchmark.folder / 'bench.toml'}: variants.{name} defines {macro}, and the parameters "
                f"set it to {wanted[macro]}. Only one can apply: remove one of them, or rename it."
            )


def as_macro(value: Any) -> int | str:
    """To a preprocessor `true` would be 0, and to a compiler 1 is not 1.0."""
    plain = value.item() if hasattr(value, "item") else value  # one of numpy's
    return int(plain) if isinstance(plain, int) else str(value)


def _as_text(benchmark: Benchmark, value: Value) -> str:
    if isinstance(value, Path):
        return os.path.relpath(value, benchmark.folder)
    return "" if value is None else spell(value)
