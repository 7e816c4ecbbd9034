"""Which mnemonics there are, on each processor and under each pragma, with the handler of each."""

from functools import partial

from retrobench.targets.m6809.assembler import instructions, only_6309
from retrobench.targets.m6809.assembler.addressing import Codes
from retrobench.targets.m6809.assembler.instructions import CODES
from retrobench.targets.m6809.assembler.pragmas import Pragmas
from retrobench.targets.m6809.assembler.state import Handler
from retrobench.targets.m6809.opcodes import ALIASES, OPCODES


def _handler(mnemonic: str, codes: Codes) -> Handler:
    if "inherent" in codes:
        return partial(instructions.inherent, codes["inherent"])
    if "registers" in codes:
        return partial(instructions.register_pair, codes["registers"])
    if "stack" in codes:
        return partial(instructions.register_list, mnemonic[-1], codes["stack"])
    if "relative8" in codes or "relative16" in codes:
        return partial(instructions.branch, mnemonic.removeprefix("l"), "relative16" in codes)
    if "mask_direct" in codes:
        return partial(only_6309.masked, codes)
    if "bit" in codes:
        return partial(only_6309.single_bit, codes["bit"])
    if mnemonic == "tfm":
        return partial(only_6309.block_move, codes)
    return partial(instructions.general, codes)


def _fixed(**sequences: str) -> dict[str, Handler]:
    return {name: partial(instructions.inherent, bytes.fromhex(code)) for name, code in sequences.items()}


def _other_names_for_tfm() -> dict[str, Handler]:
    spellings = {
        "r+,r+": "copy copy+ tfrp",
        "r-,r-": "copy- tfrm",
        "r+,r": "imp implode tfrs",
        "r,r+": "exp expand tfrr",
    }
    return {
        name: partial(instructions.register_pair, code)
        for form, code in CODES["tfm"].items()
        for name in spellings[form].split()
    }


_ON_BOTH = {opcode.mnemonic for opcode in OPCODES.values()}
_ALL = {mnemonic: _handler(mnemonic, codes) for mnemonic, codes in CODES.items()}

INSTRUCTIONS = {name: handler for name, handler in _ALL.items() if ALIASES.get(name, name) in _ON_BOTH}
ONLY_6309 = {name: handler for name, handler in _ALL.items() if name not in INSTRUCTIONS}
ONLY_6309 |= _other_names_for_tfm()

# The mnemonics that a pragma adds. Those of the 6800 are Motorola's recommended 6809 equivalents.
EXTRAS: dict[str, dict[str, Handler]] = {
    "6800compat": {"cpx": INSTRUCTIONS["cmpx"]} | _fixed(
        aba="3404 abe0", cba="3404 a1e0", sba="3404 a0e0", wai="3cff",
        clc="1cfe", clv="1cfd", cli="1cef", clf="1cbf", clif="1caf",
        sec="1a01", sev="1a02", sei="1a10", sef="1a40", seif="1a50",
        des="327f", dex="301f", dey="313f", ins="3261", inx="3001", iny="3121",
        tab="1f89 4d", tba="1f98 4d", tap="1f8a", tpa="1fa8", tsx="1f41", txs="1f14",
    ),
    "6809conv": _fixed(
        asrd="47 56", clrd="4f 5f", comd="43 53", lsld="58 49", lsrd="44 56", negd="43 53 83ffff", tstd="ed7e"
    ),
    "6309conv": _fixed(
        asrq="1047 1056", clrq="104f 105f", comq="1043 1053", lsrq="1044 1056", tstq="10ed7c",
        lsle="1030ee", lslf="1030ff", lslq="103066 1049",
        nege="1032ce", negf="1032cf", negw="1032c6", negq="1043 1053 1031c6 1031c0",
    ),
    "emuext": _fixed(**{"break": "113e", "log": "103e"}),
    "6809": _fixed(hcf="14", rhf="14", reset="3e"),
}  # fmt: skip


def instruction(mnemonic: str, pragmas: Pragmas) -> Handler | None:
    if mnemonic in INSTRUCTIONS:
        return INSTRUCTIONS[mnemonic]
    if pragmas.for_6309 and mnemonic in ONLY_6309:
        return ONLY_6309[mnemonic]
    for pragma, extras in EXTRAS.items():
        if mnemonic in extras and pragma in pragmas:
            return extras[mnemonic]
    return None
