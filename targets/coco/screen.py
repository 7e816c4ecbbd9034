"""A picture of the CoCo's 32 x 16 text screen. font.txt draws its 64 characters, in the order of codes."""

from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw

from retrobench.harness.errors import UsageError

COLUMNS, ROWS = 32, 16
WIDTH, HEIGHT = 8, 12  # of a character
MARGIN = (2, 3)  # from its corner to its glyph
BORDER, SCALE = 16, 3

BLACK, DARK_GREEN, GREEN = "#000000", "#003c00", "#1ce01c"
# Green, yellow, blue, red, buff, cyan, magenta, orange.
COLOURS = (GREEN, "#f0f040", "#2820c8", "#b81028", "#f0f0e8", "#18d0a0", "#e828e8", "#f86818")
BLOCK, NORMAL = 0x80, 0x40  # bits of a character's code


def picture(screen: bytes) -> Image.Image:
    image = Image.new("RGB", (COLUMNS * WIDTH + 2 * BORDER, ROWS * HEIGHT + 2 * BORDER), BLACK)
    for place, code in enumerate(screen):
        row, column = divmod(place, COLUMNS)
        cell = _block(code) if code & BLOCK else _character(code)
        image.paste(cell, (BORDER + column * WIDTH, BORDER + row * HEIGHT))
    return image.resize((image.width * SCALE, image.height * SCALE), Image.Resampling.NEAREST)


def save(screen: bytes, path: Path) -> None:
    try:
        picture(screen).save(path, "PNG")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Choose a place that can be written.") from None


def _character(code: int) -> Image.Image:
    paper, ink = (GREEN, DARK_GREEN) if code & NORMAL else (DARK_GREEN, GREEN)
    cell = Image.new("RGB", (WIDTH, HEIGHT), paper)
    for y, row in enumerate(_glyphs()[code % NORMAL], MARGIN[1]):
        ImageDraw.Draw(cell).point([(x, y) for x, dot in enumerate(row, MARGIN[0]) if dot == "#"], ink)
    return cell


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
