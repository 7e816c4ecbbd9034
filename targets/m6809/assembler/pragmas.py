"""lwasm's pragmas: switches that change how the lines after them are read."""

from collections import defaultdict

from retrobench.targets.m6809.assembler.errors import Problem

DEFAULTS = ("6809", "dollarlocal", "expandcond", "forwardrefmax", "index0tonone", "list", "output")
OTHERS = (
    "6309conv", "6800compat", "6809conv", "autobranchlength", "cescapes", "condundefzero", "emuext",
    "m80ext", "newsource", "pcaspcr", "qrts", "shadow", "symbolnocase",
    # These concern only lwasm's listings, warnings and object files.
    "c", "cc", "cd", "ct", "export", "importundefexport", "operandsizewarning", "testmode",
    "undefextern",
)  # fmt: skip

# spelling: (pragma, whether it is turned on)
SPELLINGS = {
    **{name: (name, True) for name in DEFAULTS + OTHERS},
    **{f"no{name}": (name, False) for name in DEFAULTS + OTHERS},
    "6309": ("6809", False),
    "dollarnotlocal": ("dollarlocal", False),
    "nodollarnotlocal": ("dollarlocal", True),
    "oldsource": ("newsource", False),
    "nooldsource": ("newsource", True),
    "symbolcase": ("symbolnocase", False),
    "nosymbolcase": ("symbolnocase", True),
}


class Pragmas(set[str]):
    """The pragmas that are on."""

    def __init__(self) -> None:
        super().__init__(DEFAULTS)
        self.saved: defaultdict[str, list[bool]] = defaultdict(list)

    @property
    def for_6309(self) -> bool:
        return "6809" not in self

    def holds(self, spelling: str) -> bool:
        name, on = _meaning(spelling)
        return (name in self) == on

    def apply(self, spelling: str) -> None:
        self._switch(*_meaning(spelling))

    def save(self, spelling: str) -> None:
        name, _ = _meaning(spelling)
        self.saved[name].append(name in self)

    def restore(self, spelling: str) -> None:
        name, _ = _meaning(spelling)
        if self.saved[name]:
            self._switch(name, self.saved[name].pop())

    def _switch(self, name: str, on: bool) -> None:
        if on:
            self.add(name)
        else:
            self.discard(name)


def _meaning(spelling: str) -> tuple[str, bool]:
    if spelling.lower() not in SPELLINGS:
        raise Problem(f"there is no pragma '{spelling}'. Check its spelling, or use *pragma to ignore it.")
    return SPELLINGS[spelling.lower()]
