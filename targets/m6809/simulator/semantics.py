"""What each instruction does."""

from collections.abc import Callable, Iterator
from functools import partial

from retrobench.targets.m6809.opcodes import LONG_BRANCH_TAKEN, REGISTER_CODES, STACK_BITS
from retrobench.targets.m6809.simulator.arithmetic import (
    BINARY8,
    BINARY16,
    UNARY,
    decimal_adjust,
    test8,
    test16,
)
from retrobench.targets.m6809.simulator.core import ENTIRE, MASKS, Core, Num
from retrobench.targets.m6809.simulator.operands import Instruction, address, immediate8, operand8, operand16
from retrobench.targets.m6809.simulator.values import equal

REGISTER_NAMES = {code: name for name, code in REGISTER_CODES.items()}
_BYTE_REGISTERS = ("a", "b", "cc", "dp")
_ONLY_FLAGS = ("cmp", "bit", "tst")
_ALL, _PC = 0xFF, STACK_BITS["pc"]
_PULL_ORDER = {stack: [item for item in STACK_BITS.items() if item[0] != stack] for stack in "su"}

# By the even opcode of each pair, as 0 or 1; the odd opcode branches on the opposite.
_STAYS: dict[int, Callable[[Core], Num]] = {
    0x0: lambda core: 0,
    0x2: lambda core: core.c | equal(core.z, 0),
    0x4: lambda core: core.c,
    0x6: lambda core: equal(core.z, 0),
    0x8: lambda core: core.v > 127,
    0xA: lambda core: core.n > 127,
    0xC: lambda core: core.n ^ core.v > 127,
    0xE: lambda core: (core.n ^ core.v > 127) | equal(core.z, 0),
}


def push(core: Core, stack: str, mask: int) -> None:
    for register, bit in reversed(_PULL_ORDER[stack]):
        if mask & bit:
            narrow = register in _BYTE_REGISTERS
            pointer = getattr(core, stack) - (1 if narrow else 2) & 0xFFFF
            setattr(core, stack, pointer)
            (core.write if narrow else core.write_word)(pointer, getattr(core, register))


def pull(core: Core, stack: str, mask: int) -> None:
    for register, bit in _PULL_ORDER[stack]:
        if mask & bit:
            narrow = register in _BYTE_REGISTERS
            pointer = getattr(core, stack)
            setattr(core, register, (core.read if narrow else core.read_word)(pointer))
            setattr(core, stack, pointer + (1 if narrow else 2) & 0xFFFF)


def _binary(stem: str, register: str, core: Core, op: Instruction) -> None:
    narrow = register in _BYTE_REGISTERS
    operand = (operand8 if narrow else operand16)(core, op)
    result = (BINARY8 if narrow else BINARY16)[stem](core, getattr(core, register), operand)
    if stem not in _ONLY_FLAGS:
        setattr(core, register, result)


def _store(register: str, core: Core, op: Instruction) -> None:
    place = address(core, op)
    if register in _BYTE_REGISTERS:
        core.write(place, test8(core, getattr(core, register)))
    else:
        core.write_word(place, test16(core, getattr(core, register)))


def _modify_register(stem: str, register: str, core: Core, op: Instruction) -> None:
    setattr(core, register, UNARY[stem](core, getattr(core, register)))


def _modify_memory(stem: str, core: Core, op: Instruction) -> None:
    place = address(core, op)
    result = UNARY[stem](core, 0 if stem == "clr" else core.read(place))
    if stem not in _ONLY_FLAGS:
        core.write(place, result)


def _load_address(register: str, core: Core, op: Instruction) -> None:
    place = address(core, op)
    setattr(core, register, place)
    if register in "xy":
        core.z = place


def conditional_branch(core: Core, op: Instruction) -> None:
    code = op.opcode.code
    taken = _STAYS[code & 0xE](core) ^ (~code & 1)
    core.branch(taken, address(core, op), LONG_BRANCH_TAKEN if code > 0xFF else 0)


def jump(core: Core, op: Instruction) -> None:
    core.pc = address(core, op)


def call(core: Core, op: Instruction) -> None:
    target = address(core, op)
    push(core, "s", _PC)
    core.pc = target


def _transfer(core: Core, op: Instruction) -> None:
    source, destination = REGISTER_NAMES[op.postbyte >> 4], REGISTER_NAMES[op.postbyte & 15]
    moved, displaced = getattr(core, source), getattr(core, destination)
    setattr(core, destination, moved)
    if op.opcode.mnemonic == "exg":
        setattr(core, source, displaced)


def _or_flags(core: Core, op: Instruction) -> None:
    mask = immediate8(core, op)
    if isinstance(mask, int):  # the same, but plainly independent of the old flags
        core.set_flags(0xFF, mask)
    else:
        core.cc |= mask


def _and_flags(core: Core, op: Instruction) -> None:
    mask = immediate8(core, op)
    if isinstance(mask, int):
        core.set_flags(0, mask ^ 0xFF)
    else:
        core.cc &= mask


def _multiply(core: Core, op: Instruction) -> None:
    core.d = core.z = core.a * core.b
    core.c = core.b > 127


def _sign_extend(core: Core, op: Instruction) -> None:
    core.a = (core.b > 127) * 0xFF
    core.n = core.z = core.b


def _software_interrupt(vector: int, masks: int, core: Core, op: Instruction) -> None:
    core.efi |= ENTIRE
    push(core, "s", _ALL)
    core.efi |= masks
    core.pc = core.read_word(vector)


def _return_from_interrupt(core: Core, op: Instruction) -> None:
    pull(core, "s", STACK_BITS["cc"])
    pull(core, "s", _ALL ^ STACK_BITS["cc"] if core.efi & ENTIRE else _PC)


def _wait(core: Core, op: Instruction) -> None:
    """CWAI, as if an interrupt came at once and its handler did nothing."""
    _and_flags(core, op)
    core.efi |= ENTIRE


Meaning = Callable[[Core, Instruction], None]


def _families() -> Iterator[tuple[str, Meaning]]:
    for stem in UNARY:
        yield stem, partial(_modify_memory, stem)
        for register in "ab":
            yield stem + register, partial(_modify_register, stem, register)
    for register in "abdxyus":
        yield f"st{register}", partial(_store, register)
        for stem in BINARY8 if register in _BYTE_REGISTERS else BINARY16:
            yield stem + register, partial(_binary, stem, register)
    for register in "xyus":
        yield f"lea{register}", partial(_load_address, register)


# By mnemonic. All that is not here is a conditional branch.
MEANINGS: dict[str, Meaning] = {
    **dict(_families()),
    **dict.fromkeys(("jmp", "bra", "lbra"), jump),
    **dict.fromkeys(("jsr", "bsr", "lbsr"), call),
    **dict.fromkeys(("tfr", "exg"), _transfer),
    **dict.fromkeys(("nop", "sync"), lambda core, op: None),
    "pshs": lambda core, op: push(core, "s", op.postbyte),
    "pshu": lambda core, op: push(core, "u", op.postbyte),
    "puls": lambda core, op: pull(core, "s", op.postbyte),
    "pulu": lambda core, op: pull(core, "u", op.postbyte),
    "rts": lambda core, op: pull(core, "s", _PC),
    "abx": lambda core, op: setattr(core, "x", core.x + core.b & 0xFFFF),
    "daa": lambda core, op: decimal_adjust(core),
    "mul": _multiply,
    "sex": _sign_extend,
    "orcc": _or_flags,
    "andcc": _and_flags,
    "cwai": _wait,
    "rti": _return_from_interrupt,
    "swi": partial(_software_interrupt, 0xFFFA, MASKS),
    "swi2": partial(_software_interrupt, 0xFFF4, 0),
    "swi3": partial(_software_interrupt, 0xFFF2, 0),
}
