"""Between the harness's `Call` and `Outcome`, and a machine's `Registers` and `Return`."""

from collections.abc import Mapping, Sequence
from operator import index
from typing import Any

from retrobench.harness.errors import CellError, Crashed, TimedOut, UsageError
from retrobench.harness.model.job import Outcome
from retrobench.targets.coco.contract import ENTRY_CC
from retrobench.targets.coco.machine import Registers, Return, Script

NO_SCRIPT = Script()
REGISTER_BITS = {"a": 8, "b": 8, "d": 16, "x": 16, "y": 16, "u": 16, "dp": 8, "cc": 8}
REGISTER_BITS_6309 = REGISTER_BITS | {"e": 8, "f": 8, "w": 16, "q": 32, "v": 16, "md": 8}
_PARTS = {"d": ["a", "b"], "w": ["e", "f"], "q": ["d", "w", "a", "b", "e", "f"]}


def register_bits(cpu: str) -> Mapping[str, int]:
    return REGISTER_BITS_6309 if cpu == "6309" else REGISTER_BITS


def register_value(name: str, value: Any, bits: int) -> int:
    size = 1 << bits
    if not hasattr(value, "__index__") or not -size // 2 <= index(value) < size:
        raise UsageError(f"{name} cannot hold {value!r}. Give an integer from {-size // 2} to {size - 1}.")
    if name == "cc":  # the contract fixes E and the interrupt masks
        return index(value) & 0x2F | ENTRY_CC
    return index(value) % size


def registers_of(given: Mapping[str, int], cpu: str) -> tuple[Registers, dict[str, int]]:
    """The 6809's, and the rest."""
    bits, values = register_bits(cpu), {}
    for name, value in given.items():
        if name not in bits:
            raise UsageError(f"There is no register {name} to set. Choose from: {', '.join(bits)}.")
        if given.keys() & _PARTS.get(name, []):
            parts = " and ".join(_PARTS[name][:2])
            raise UsageError(f"{name} is {parts} together. Set either {name}, or {parts}.")
        values[name] = register_value(name, value, bits[name])
    if "q" in values:
        values["d"], values["w"] = divmod(values.pop("q"), 0x10000)
    if "d" in values:
        values["a"], values["b"] = divmod(values.pop("d"), 0x100)
    more = {name: values.pop(name) for name in list(values) if name not in REGISTER_BITS}
    return Registers(**values), more


def failure(returned: Return, must_return: bool = True) -> CellError | None:
    """A whole program may end in SWI, or by waiting for ever; a routine may not."""
    if returned.stop == "crash":
        error = Crashed(returned.ending, log=returned.report)
        error.add_note(returned.report)
        return error
    if returned.stop == "timeout":
        return TimedOut(returned.ending)
    if must_return and returned.stop == "swi":
        return Crashed(f"{returned.ending} A routine should return: end it in RTS.")
    if must_return and returned.stop in ("idle", "key"):
        return TimedOut(f"{returned.ending} So it would never return: check that loop's way out.")
    return None


def outcome_of(
    returned: Return, calls: Sequence[Return], peeked: Sequence[bytes], warnings: Sequence[str]
) -> Outcome:
    """`calls` holds `returned`, and the untimed calls around it."""
    registers = returned.registers
    notes = [*warnings, *(note for each in calls for note in (*each.breaches, *each.hints))]
    return Outcome(
        registers={**vars(registers), "d": registers.a << 8 | registers.b, **returned.more_registers},
        peeked=peeked,
        cycles=returned.cycles,
        cycles_error=returned.cycles_error,
        instructions=returned.instructions,
        notes=list(dict.fromkeys(notes)),
        stop=returned.stop,
        console="".join(each.console for each in calls),
    )
