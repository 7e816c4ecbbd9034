"""What Disk BASIC leaves behind for a program. The simulator has none of its code: only these facts."""

from retrobench.targets.coco.contract import SCREEN, STACK
from retrobench.targets.coco.simulation.timers import GIME_INIT, PIA_CONTROL, PIA_DATA, PIA_DIRECTION, SAM

FILLER = 0x15  # stands for every byte of the ROMs; it is illegal on both processors
JMP, LBRA = 0x7E, 0x16
BLANK = 0x60
ZEROED = STACK.start  # from here to $7FFF, the job contract promises zeros
STACK_TOP = 0x7F00  # a little below where EXEC leaves it

DEVICE_NUMBER, CURSOR, IRQ_JUMP, TIMER, CHROUT_HOOK = 0x6F, 0x88, 0x010C, 0x0112, 0x0167
POLCAT, CHROUT, IRQ_HANDLER = 0xA1CB, 0xA282, 0xD8AF
OLD_POLCAT = 0xA1C1  # before Color BASIC 1.2
CLS, CLS_COLOUR, WAIT_FOR_KEY = 0xA928, 0xA91C, 0xA1B1  # as CMOC's library calls them
TEXT_WIDTH = 0xE7  # on a CoCo 3: 0 for 32 columns

# Entries that programs call, for messages.
ROUTINES = {
    POLCAT: "POLCAT", CHROUT: "CHROUT", 0xA77C: "CSRDON", 0xA70B: "BLKIN", 0xA7F4: "BLKOUT", 0xA9DE: "JOYIN",
    0xA7D8: "WRTLDR", 0xA027: "the reset routine", 0x8C1B: "the reset routine", 0xA30A: "PUTCHR",
    0xA171: "CONSOLE IN", WAIT_FOR_KEY: "the wait for a key", 0xA390: "LINE INPUT", CLS: "CLS",
    0xAC73: "the command loop", 0xB3ED: "INTCNV", 0xB4F4: "GIVABF", 0xB958: "PUTCR", 0xB99C: "STRINOUT",
    0xBDCC: "PRINT D", 0xBF1F: "RND", 0xD75F: "DSKCON", 0xA0F6: "the FIRQ handler",
}  # fmt: skip
_TABLE = [POLCAT, CHROUT, 0xA77C, 0xA70B, 0xA7F4, 0xA9DE, 0xA7D8]  # at $A000
_JUMPS = [0x0100, 0x0103, 0x010F, 0x010C, 0x0106, 0x0109]  # for SWI3, SWI2, FIRQ, IRQ, SWI and NMI
_COCO_3_JUMPS = range(0xFEEE, 0xFF00, 3)

CHIP_PLACES = 0x100
_CHIPS = {
    PIA_DATA: [0x00, 0xFF, 0x02, 0x00],
    PIA_DIRECTION: [0x00, 0xFF, 0xFE, 0xF8],
    PIA_CONTROL: [0x34, 0x35, 0x34, 0x37],
    SAM: [0x4000 | SCREEN.start >> 9 << 3],  # 64K chips, and the text screen
    GIME_INIT: [0xCC],
    0x9D: [0xE0],  # the video is in the top 64K
    0xA0: [*range(0x38, 0x40), 0x38, 0x30, 0x31, 0x32, 0x33, 0x3D, 0x35, 0x3F],  # the MMU's two tasks
    0xB0: [18, 54, 9, 36, 63, 27, 45, 38, 0, 18, 0, 63, 0, 18, 0, 38],  # the palette
}
CHIPS = [0] * CHIP_PLACES
for _place, _values in _CHIPS.items():
    CHIPS[_place : _place + len(_values)] = _values


def words(*values: int) -> bytes:
    return b"".join(value.to_bytes(2) for value in values)


def tables(model: int) -> dict[int, bytes]:
    """What is known of the ROM, wherever it is copied."""
    known = {0xA000: words(*_TABLE), 0xC004: words(0xD75F, 0x00EA)}
    if model == 3:
        for address, target in zip(_COCO_3_JUMPS, _JUMPS, strict=True):
            known[address] = bytes([LBRA]) + words(target - address - 3 & 0xFFFF)
    return known


def variables(model: int) -> dict[int, bytes]:
    vectors = words(0, *_COCO_3_JUMPS, 0x8C1B) if model == 3 else words(0xA681, *_JUMPS, 0xA027)
    return {
        DEVICE_NUMBER: bytes(1),
        CURSOR: words(SCREEN.start, 0),
        0x00BA: words(0x0E00, 0x0E00),  # the graphics pages
        **({TEXT_WIDTH: bytes(1)} if model == 3 else {}),
        IRQ_JUMP: bytes([JMP])
        + words(IRQ_HANDLER)
        + bytes([JMP])
        + words(0xA0F6, 0),  # with FIRQ's and TIMER
        0x011A: b"\xff",  # capitals
        0x0152: b"\xff" * 8,  # no key is down
        SCREEN.start: bytes([BLANK]) * len(SCREEN),
        0xFFF0: vectors,
    }
