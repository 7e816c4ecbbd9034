"""How parameters reach a program: in its arguments and flags, as macros, or through the reference."""

import os
import re
import shlex
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from pathlib import Path
from typing import Any

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.params import spell
from retrobench.harness.errors import UsageError
from retrobench.harness.model.variant import Variant
from retrobench.harness.model.workload import Params, Value

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
DEFINE = re.compile(r"-D(\w+)=(.*)", re.DOTALL)


class WatchedParams(dict[str, Value]):
    """The parameters as a reference gets them. It notes which ones are read."""

    def __init__(self, values: Params) -> None:
        super().__init__(values)
        self.unread = set(values)

    def __getitem__(self, key: str) -> Value:
        self.unread.discard(key)
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:  # overriding it makes dict(params) and **params use __getitem__
        return super().__iter__()

    def get(self, key: str, default: Any = None) -> Any:
        self.unread.discard(key)
        return super().get(key, default)

    def items(self) -> ItemsView[str, Value]:  # type: ignore[override]
        return dict(self).items()

    def values(self) -> ValuesView[Value]:  # type: ignore[override]
        return dict(self).values()


def placeholders(variant: Variant) -> set[str]:
    """The names that stand between braces in its arguments and flags."""
    return {name for word in (*variant.args, *variant.flags) for name in PLACEHOLDER.findall(word)}


def filled_in(benchmark: Benchmark, variant: Variant, params: Params) -> Variant:
    """With each `{name}` replaced. A file that an argument names is shipped with the program."""
    texts = {key: _as_text(benchmark, value) for key, value in params.items()}

    def fill(word: str) -> str:
        return PLACEHOLDER.sub(lambda found: texts.get(found[1], found[0]), word)

    flags, defines = [], dict(variant.defines)
    for flag in variant.flags:
        define = DEFINE.fullmatch(flag)
        if define and fill(flag) != flag:  # as a define, the builder checks that it has an effect
            defines[define[1]] = fill(define[2])
        elif PLACEHOLDER.fullmatch(flag) and flag[1:-1] in texts:  # it may hold several flags, or none
            flags += fill(flag).split()
        else:
            flags.append(fill(flag))
    in_args = [name for word in variant.args for name in PLACEHOLDER.findall(word)]
    shipped = [texts[key] for key in in_args if isinstance(params.get(key), Path)]
    args, files = list(map(fill, variant.args)), [*variant.files, *shipped]
    return variant.model_copy(update={"args": args, "flags": flags, "defines": defines, "files": files})


def as_macros(variant: Variant, params: Params) -> dict[str, int | str]:
    """With no reference to pass them on, those that are not placeholders become macros in upper case."""
    placed = placeholders(variant)
    return {
        key.upper(): int(value) if isinstance(value, int) else str(value)
        for key, value in params.items()
        if value is not None and key not in placed
    }


def refuse_clashes(benchmark: Benchmark, name: str, macros: Mapping[str, int | str]) -> None:
    """A variant must not define a macro that the parameters set too: the row could not name both values."""
    variant = benchmark.config.variants[name]
    own = {macro: str(value) for macro, value in variant.defines.items()}
    own |= dict(re.findall(r"(?:^| )(?:-D ?|--define=)(\w+)=?(\S*)", shlex.join(variant.flags)))
    for macro, value in macros.items():
        if own.get(macro, str(value)) != str(value):
            raise UsageError(
                f"{benchmark.folder / 'bench.toml'}: variants.{name} defines {macro}, and the parameters "
                f"set it to {value}. Only one can apply: remove one of them, or rename it."
            )


def _as_text(benchmark: Benchmark, value: Value) -> str:
    if isinstance(value, Path):
        return os.path.relpath(value, benchmark.folder)
    return "" if value is None else spell(value)
