"""A picture of a CoCo's screen. font.txt draws the text screen's 64 characters, in the order of codes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image, ImageColor, ImageDraw, ImageOps

from retrobench.harness.errors import UsageError
from retrobench.targets.coco.simulation.timers import PIA_DATA, SAM

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

COLUMNS, ROWS = 32, 16
WIDTH, HEIGHT = 8, 12  # of a character
MARGIN = (2, 3)  # from its corner to its glyph
BORDER, SCALE = 16, 3

BLACK, DARK_GREEN, GREEN = "#000000", "#003c00", "#1ce01c"
# Green, yellow, blue, red, buff, cyan, magenta, orange.
COLOURS = (GREEN, "#f0f040", "#2820c8", "#b81028", "#f0f0e8", "#18d0a0", "#e828e8", "#f86818")
BLOCK, NORMAL = 0x80, 0x40  # bits of a character's code
# By the VDG's graphics mode: bytes in a row, and bits in a dot.
VDG_MODES = [(16, 2), (16, 1), (32, 2), (16, 1), (32, 2), (16, 1), (32, 2), (32, 1)]
SAM_LINES = [12, 3, 3, 2, 2, 1, 1, 1]  # by the SAM's mode: the scan lines that show each row of bytes
LINES, GRAPHICS, SECOND_COLOURS = ROWS * HEIGHT, 0x80, 0x08
# The choices in a CoCo 3's $FF98 and $FF99.
GIME_LINES_A_ROW, GIME_LINES = [1, 1, 2, 8, 9, 10, 11, 256], [192, 200, 210, 225]
GIME_BYTES = [16, 20, 32, 40, 64, 80, 128, 160]


def picture(screen: bytes, sam_mode: int = 0, vdg_mode: int = 0) -> Image.Image:
    """`vdg_mode` is the byte at $FF22. Text under another SAM mode is one of the finer semigraphics."""
    screen, lines_a_row = screen.ljust(COLUMNS * LINES, b"\x80"), SAM_LINES[sam_mode]
    if vdg_mode & GRAPHICS:
        row_bytes, bits = VDG_MODES[vdg_mode >> 4 & 7]
        colours = COLOURS[4:] if vdg_mode & SECOND_COLOURS else COLOURS[:4]
        palette = colours if bits == 2 else (BLACK, colours[0])
        return _framed(_dots(screen, row_bytes, row_bytes, LINES // lines_a_row, bits, palette), LINES)
    image = Image.new("RGB", (COLUMNS * WIDTH, LINES))
    for top in range(0, LINES, lines_a_row):
        for column in range(COLUMNS):
            code = screen[top // lines_a_row * COLUMNS + column]
            cell = _block(code) if code & BLOCK else _character(code)
            image.paste(
                cell.crop((0, top % HEIGHT, WIDTH, top % HEIGHT + lines_a_row)), (column * WIDTH, top)
            )
    return _framed(image, LINES)


def simulated_picture(machine: "SimulatedMachine") -> Image.Image:
    register, memory = machine.hardware.register, machine.cpu.physical
    ram, coco_3 = machine.hardware.ram, machine.computer.model == 3
    if not coco_3 or register(0x90) & 0x80:
        start = ((register(0x9D) & 0xE0) << 11 | (register(SAM) >> 3 & 0x7F) << 9) % ram
        return picture(memory(start, COLUMNS * LINES), register(SAM) & 7, register(PIA_DATA + 3))
    if not register(0x98) & GRAPHICS:
        raise UsageError(
            "The program is in a CoCo 3's own text mode, which --screen cannot draw. Use --peek."
        )
    lines, row_bytes = GIME_LINES[register(0x99) >> 5 & 3], GIME_BYTES[register(0x99) >> 2 & 7]
    stride = 256 if register(0x9F) & 0x80 else row_bytes
    rows = -(-lines // GIME_LINES_A_ROW[register(0x98) & 7])
    start = ((register(0x9D) << 8 | register(0x9E)) * 8 + 2 * (register(0x9F) & 0x7F)) % ram
    palette = [_rgb(register(0xB0 + colour)) for colour in range(16)]
    bits = min(4, 1 << (register(0x99) & 3))
    return _framed(_dots(memory(start, rows * stride), row_bytes, stride, rows, bits, palette), lines)


def save(image: Image.Image, path: Path) -> None:
    try:
        image.save(path, "PNG")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Choose a place that can be written.") from None


def _rgb(colour: int) -> str:
    """A CoCo 3's six bits, RGBRGB, as an RGB monitor shows them."""
    levels = ((colour >> bit + 2 & 2 | colour >> bit & 1) * 0x55 for bit in (2, 1, 0))
    return "#" + bytes(levels).hex()


def _dots(
    data: bytes, row_bytes: int, stride: int, rows: int, bits: int, palette: Sequence[str]
) -> Image.Image:
    image = Image.frombytes("P", (row_bytes * 8 // bits, rows), data, "raw", f"P;{bits}", stride)
    image.putpalette([level for colour in palette for level in ImageColor.getrgb(colour)])
    return image.convert("RGB")


def _framed(image: Image.Image, lines: int) -> Image.Image:
    width = 320 if image.width % 5 == 0 else COLUMNS * WIDTH
    scaled = image.resize((width * SCALE, lines * SCALE), Image.Resampling.NEAREST)
    return ImageOps.expand(scaled, BORDER * SCALE, BLACK)


@cache
def _character(code: int) -> Image.Image:
    paper, ink = (GREEN, DARK_GREEN) if code & NORMAL else (DARK_GREEN, GREEN)
    cell = Image.new("RGB", (WIDTH, HEIGHT), paper)
    for y, row in enumerate(_glyphs()[code % NORMAL], MARGIN[1]):
        ImageDraw.Draw(cell).point([(x, y) for x, dot in enumerate(row, MARGIN[0]) if dot == "#"], ink)
    return cell


@cache
def _block(code: int) -> Image.Image:
    """Semigraphics: bits 6 to 4 are the colour, and bits 3 to 0 light the quarters in reading order."""
    cell = Image.new("RGB", (WIDTH, HEIGHT), BLACK)
    for quarter in range(4):
        if code & 8 >> quarter:
            x, y = quarter % 2 * WIDTH // 2, quarter // 2 * HEIGHT // 2
            cell.paste(COLOURS[code >> 4 & 7], (x, y, x + WIDTH // 2, y + HEIGHT // 2))
    return cell


@cache
def _glyphs() -> list[tuple[str, ...]]:
    bands = Path(__file__).with_name("font.txt").read_text().split("\n\n")
    return [glyph for band in bands for glyph in zip(*map(str.split, band.splitlines()), strict=True)]
