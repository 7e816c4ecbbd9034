"""Finding an instruction's operand."""

from retrobench.targets.compiled import inline, unlikely
from retrobench.targets.m6809.simulator import decoding as op
from retrobench.targets.m6809.simulator.memory import (
    fetch,
    read_word,
)  # fmt: skip
from retrobench.targets.m6809.simulator.state import (
    WRONG_PAGE,
    Cpu,
    get,
    notice,
    signed,
)  # fmt: skip

NO_ADDRESS = -1  # the postbyte is illegal


@inline
def locate(cpu: Cpu, mode: int) -> int:
    """The operand's address, with PC moved past the instruction. An immediate operand has one too."""
    address = cpu.pc
    if mode == op.NOWHERE:
        return address
    elif mode == op.NEXT_1:
        cpu.pc = address + 1 & 0xFFFF
    elif mode == op.NEXT_2:
        cpu.pc = address + 2 & 0xFFFF
    elif mode == op.DIRECT:
        return direct(cpu)
    elif mode == op.EXTENDED:
        return fetch(cpu, 16)
    elif mode == op.INDEXED:
        return indexed(cpu)
    elif mode == op.NEAR:
        return address + 1 + signed(fetch(cpu, 8), 8) & 0xFFFF
    elif mode == op.FAR:
        return address + 2 + fetch(cpu, 16) & 0xFFFF
    else:
        return locate_6309(cpu, mode)
    return address


def locate_6309(cpu: Cpu, mode: int) -> int:
    address = cpu.pc
    cpu.pc = address + (4 if mode == op.NEXT_4 else 1) & 0xFFFF
    if mode == op.MASK_DIRECT:
        return direct(cpu)
    elif mode == op.MASK_EXTENDED:
        return fetch(cpu, 16)
    elif mode == op.MASK_INDEXED:
        return indexed(cpu)
    return address


@inline
def direct(cpu: Cpu) -> int:
    address = cpu.dp << 8 | fetch(cpu, 8)
    assumed: int = cpu.direct_pages[cpu.at]
    if unlikely(assumed and assumed != cpu.dp + 1):
        notice(cpu, WRONG_PAGE, address)
    return address


@inline
def indexed(cpu: Cpu) -> int:
    postbyte = fetch(cpu, 8)
    cpu.cycles += cpu.costs[cpu.timing + op.ROWS + postbyte]
    base: int = cpu.bases[postbyte]
    address = cpu.r[base]
    if postbyte < 0x80:
        return address + signed(postbyte & 0x1F, 5) & 0xFFFF
    form: int = cpu.forms[postbyte] & ~op.INDIRECT
    if form == op.OFFSET_0:
        pass
    elif form == op.STEP_UP:
        cpu.r[base] = address + cpu.amounts[postbyte] & 0xFFFF
    elif form == op.STEP_DOWN:
        address -= cpu.amounts[postbyte]
        cpu.r[base] = address & 0xFFFF
    elif form == op.OFFSET_8:
        address += signed(fetch(cpu, 8), 8)
    elif form == op.OFFSET_16:
        address += fetch(cpu, 16)
    elif form == op.BY_BYTE:
        address += signed(get(cpu, cpu.amounts[postbyte], 8), 8)
    elif form == op.BY_WORD:
        address += cpu.r[cpu.amounts[postbyte]]
    elif form == op.PC_8:
        address = signed(fetch(cpu, 8), 8)
        address += cpu.pc
    elif form == op.PC_16:
        address = fetch(cpu, 16)
        address += cpu.pc
    elif form == op.ABSOLUTE:
        address = fetch(cpu, 16)
    else:
        return NO_ADDRESS
    if cpu.forms[postbyte] & op.INDIRECT:
        return read_word(cpu, address)
    return address & 0xFFFF
