"""What the 6809 programs take from Python: constants, the corpus, and tables that depend on neither
the corpus nor the seed. Everything else is in m6809/."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from retrobench import UsageError
from retrobench.targets.m6809.assembler import Assembly, assemble

from .corpus import Corpus
from .model import EXP, MAX_WORDS, MIN_WORDS, NAMES, scale_for
from .settings import Settings

SOURCES = Path(__file__).with_name("m6809")

BASIC_RAM = range(0x3000, 0x7C00)  # free under Disk BASIC
JOB_RAM = range(0x2000, 0x8000)

# Within these, the program and its output fit whatever the model, as the tests check.
SHORT_WORD = 48  # letters
FEW_LETTERS = 2000  # in all the different words

# For `tuned`. The sweep looks up the products of shares up to SMALL; where there is room, up to MEDIUM.
SMALL, MEDIUM = 16, 32
TOTALS = range(256, 3584)  # where there is room, the total masses that it divides by look-up
FAR = 8 * EXP.tolist().index(1)  # this far below the best score, or farther, a token's mass is 1


def defines(program: str, settings: Settings, ram: range | None = None) -> dict[str, int | str]:
    """Left to choose, it stays within what BASIC leaves free unless that would make `tuned` slower."""
    size, threaded = _size_with_every_table(settings), _is_threaded(program, settings)
    if threaded:
        ram = JOB_RAM
    ram = ram or (BASIC_RAM if size <= len(BASIC_RAM) and _words_are_short(settings.corpus) else JOB_RAM)
    return {
        "ORIGIN": ram.start,
        "RAM_END": ram.stop,
        "THREADED": int(threaded),
        "ROOMY": int(size <= len(ram)),
        "TOKENS": settings.tokens,
        "EXAMPLES": settings.examples,
        "WIDTH": settings.width,
        "EPOCHS": settings.epochs,
        "SEED": settings.seed,
        "SHARPNESS": settings.sharpness,
        "INFER": int(settings.infer),
        "NAMES": NAMES,
        "MIN_WORDS": MIN_WORDS,
        "MAX_WORDS": MAX_WORDS,
        "SMALL": SMALL,
        "MEDIUM": MEDIUM,
        "FAR": FAR,
    }


def includes(program: str, settings: Settings) -> dict[str, bytes]:
    counts = {"token": settings.tokens, "lane": settings.width, "lane_and_bias": settings.width + 1}
    files = {
        "stream.inc": _data("fcb", settings.corpus.stream),
        "words.inc": "".join(map(_word, settings.corpus.words[1:])),
        "each.inc": "".join(_each(name, count) for name, count in counts.items()),
        **_tables(_is_threaded(program, settings)),
    }
    return {name: text.encode() for name, text in files.items()}


def build(program: str, settings: Settings, ram: range | None = None) -> Assembly:
    source = SOURCES / f"{program}.asm"
    return assemble(source, defines=defines(program, settings, ram), generated=includes(program, settings))


def end_of(built: Assembly) -> int:
    return max(address + len(data) for address, data in built.image.segments)


def check_room(variant: str, settings: Settings, output_size: int) -> None:
    """Long words take room twice: in the program, and each time that a name uses them."""
    if _words_are_short(settings.corpus):
        return
    built = build(variant, settings)
    excess = max(end_of(built), built.symbols["bench_output"] + output_size) - JOB_RAM.stop
    if excess > 0:
        raise UsageError(
            f"names/{variant}: with this corpus's long words, the program and its names need {excess:,} "
            "bytes more than a 32K CoCo has. Shorten the longest words, or run only the variant c."
        )


def _words_are_short(corpus: Corpus) -> bool:
    return max(map(len, corpus.words)) <= SHORT_WORD and corpus.letters <= FEW_LETTERS


def _size_with_every_table(settings: Settings) -> int:
    """Bytes of `tuned` or the demo: a little over, as the tests check."""
    corpus = settings.examples + sum(map(len, settings.corpus.words))
    return 16_000 + 300 * settings.width + settings.tokens * (42 + 12 * settings.width) + corpus


def _is_threaded(program: str, settings: Settings) -> bool:
    """Is it for a 6309, with room for the code in m6809/hd6309/? That too is a little over."""
    extra = 800 + settings.tokens * (12 + 9 * settings.width)
    return program == "tuned-6309" and _size_with_every_table(settings) + extra <= len(JOB_RAM)


@cache
def _tables(threaded: bool) -> dict[str, str]:
    """A row of products is reached by a signed offset from its middle or, if threaded, as the direct page."""
    row = [*range(128), *range(-128, 0)] if threaded else range(-128, 128)
    return {
        "exp.inc": _data("fcb", EXP),
        "masses.inc": _data("fcb", (EXP[gap >> 3] for gap in reversed(range(FAR + 256)))),
        "scales.inc": _data("fcb", (min(255, scale_for(total)) for total in TOTALS)),
        "triangle.inc": _data("fdb", (n * (n + 1) // 2 for n in range(-256, 255))),
        "small.inc": _products(range(1, SMALL + 1), row),
        "medium.inc": _products(range(SMALL + 1, MEDIUM + 1), row),
    }


def _products(shares: range, row: Sequence[int]) -> str:
    return _data("fcb", (byte * share >> 4 & 255 for share in shares for byte in row))


def _word(word: str) -> str:
    """Bit 7 marks the last letter."""
    *letters, last = word.encode()
    return _data("fcb", [*letters, last | 0x80])


def _each(name: str, count: int) -> str:
    """A macro that calls the macro it is given with 0, 1, ... count - 1."""
    return f"each_{name} macro\n" + "".join(f" \\1 {number}\n" for number in range(count)) + " endm\n"


def _data(directive: str, values: Iterable[int]) -> str:
    numbers = map(str, values)
    return "".join(f" {directive} {line}\n" for line in iter(lambda: ",".join(islice(numbers, 32)), ""))
