"""One routine over many inputs, against a Python function."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from retrobench.harness.errors import Crashed, TimedOut, UsageError
from retrobench.harness.model.job import Address, Call, Outcome, Sweep, SweptCase
from retrobench.targets.coco.calls import REGISTER_BITS_6309
from retrobench.targets.coco.program import CocoProgram

Values = Mapping[Any, Any]  # an integer is in a register; bytes are at a place in memory, or on the "stack"
RESULT_BITS = REGISTER_BITS_6309 | {"s": 16}


class Caller:
    """Makes each case an ordinary call."""

    def __init__(
        self, program: CocoProgram, call: Call, make: Callable[[CocoProgram, Call], Outcome]
    ) -> None:
        self.program, self.call, self._make = program, call, make
        self.notes: dict[str, None] = {}

    def __call__(self, inputs: Values, wanted: Values) -> tuple[int | None, Values]:
        """Gives the cycles, and what the call left in the places that are wanted."""
        memory: dict[Address, bytes] = {
            name: data for name, data in inputs.items() if isinstance(data, bytes)
        }
        registers = {name: value for name, value in inputs.items() if name not in memory}
        stack = memory.pop("stack", b"")
        peek = [(place, len(data)) for place, data in wanted.items() if isinstance(data, bytes)]
        call = replace(
            self.call, registers=registers, memory={**self.call.memory, **memory}, peek=peek, stack=stack
        )
        outcome = self._make(self.program, call)
        self.notes |= dict.fromkeys(outcome.notes)
        results: dict[Any, Any] = dict(zip((place for place, _ in peek), outcome.peeked, strict=True))
        for name in wanted.keys() - results.keys():
            if name not in outcome.registers:
                raise UsageError(f"There is no register {name}. For memory at a label, expect bytes.")
            results[name] = outcome.registers[name]
        return outcome.cycles, results


def sweep(caller: Caller, cases: Iterable[Values], expected: Callable[..., Values]) -> Sweep:
    wrong = best = worst = None
    count = counted = total = 0
    least, most = float("inf"), -1
    compared = False
    for inputs in cases:
        wanted = expected(**inputs)
        if not isinstance(wanted, dict) or not wanted:
            raise UsageError(
                f'The function gave {wanted!r}. Give the results by name, such as {{"d": a * b}}.'
            )
        try:
            cycles, results = caller(inputs, wanted)
        except (Crashed, TimedOut) as error:
            wrong = SweptCase(inputs, None, str(error))
            break
        fault = "" if results == wanted else _differences(results, wanted)
        if fault:
            wrong = SweptCase(inputs, cycles, fault)
            break
        count += 1
        compared = compared or any(value != b"" for value in wanted.values())
        if cycles is not None:
            counted, total = counted + 1, total + cycles
            if cycles < least:
                least, best = cycles, SweptCase(inputs, cycles)
            if cycles > most:
                most, worst = cycles, SweptCase(inputs, cycles)
    if not count and not wrong:
        raise UsageError("The sweep has no cases, so it would test nothing. Check its inputs.")
    if not compared and not wrong:
        raise UsageError("The function gave no bytes in any case, so nothing was compared. Check its slices.")
    return Sweep(wrong, count, best, worst, total / counted if counted else None, list(caller.notes))


def _differences(results: Values, wanted: Values) -> str:
    """A negative number stands for its two's complement."""
    faults = []
    for name, value in wanted.items():
        got = results[name]
        if isinstance(value, bytes):
            if got != value:
                faults.append(f"{name} holds {got.hex(' ')}, not {value.hex(' ')}")
        elif not hasattr(value, "__float__"):  # numpy's numbers have it too
            raise UsageError(
                f"The function gave {value!r} for {name}. Give a number for a register, bytes for memory, "
                "or leave out a result that does not matter."
            )
        elif got != value and not (
            -(1 << RESULT_BITS[name] - 1) <= value < 0 and got == value % (1 << RESULT_BITS[name])
        ):
            faults.append(f"{name} is {got} (${got:02X}), not {value}")
    return "; ".join(faults)
