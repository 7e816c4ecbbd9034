import pytest
from PIL import ImageColor

from retrobench.targets.coco import screen
from retrobench.targets.coco.drivers.simulator import SimulatedDriver
from tests.support.coco_jobs import opened, run


def dots(code):
    """The colours of the first character's dots, row by row."""
    image = screen.picture(bytes([code]))
    return [
        [
            image.getpixel(((screen.BORDER + x) * screen.SCALE, (screen.BORDER + y) * screen.SCALE))
            for x in range(screen.WIDTH)
        ]
        for y in range(screen.HEIGHT)
    ]


def lit(code):
    green = ImageColor.getrgb(screen.GREEN)
    return tuple(dot == green for row in dots(code) for dot in row)


def test_every_character_differs_and_has_an_inverse():
    normal = [lit(code) for code in range(0x40, 0x80)]
    assert len(set(normal)) == 64
    assert all(normal[0x20])  # a space is all green
    assert [lit(code) for code in range(0x40)] == [tuple(not dot for dot in each) for each in normal]


def test_a_block_lights_its_quarters_in_its_colour():
    red, black = ImageColor.getrgb(screen.COLOURS[3]), (0, 0, 0)
    assert dots(0xB9) == [[red] * 4 + [black] * 4] * 6 + [[black] * 4 + [red] * 4] * 6


def drawn(lines, **settings):
    """The colours of the first four dots of the 256 in the top line."""
    with opened(SimulatedDriver, toolchains=["builtin"], **settings) as driver:
        run(driver, lines)
        image = screen.simulated_picture(driver.opened)
    corner = screen.BORDER * screen.SCALE
    return [image.getpixel((corner + x * screen.SCALE, corner)) for x in range(4)]


@pytest.mark.parametrize("model", [2, 3])
@pytest.mark.parametrize(
    ("mode", "colours"),
    [
        (0xF8, [screen.COLOURS[4], screen.BLACK, screen.BLACK, screen.COLOURS[4]]),  # PMODE 4
        (0xE0, [screen.COLOURS[2]] * 2 + [screen.COLOURS[1]] * 2),  # PMODE 3
    ],
)
def test_pmode_screens(model, mode, colours):
    lines = f"lda #{mode}; sta $ff22; sta $ffc3; sta $ffc5; sta $ffc7; sta $ffcb; lda #$90; sta $0e00; rts"
    assert drawn(lines, model=model) == [ImageColor.getrgb(colour) for colour in colours]


def test_a_coco_3s_graphics():
    video = "lda #$4c; sta $ff90; ldd #$801a; std $ff98; ldd #$e800; std $ff9d"  # 256 dots of 16 colours
    picture = "ldd #$2409; std $ffb1; lda #$12; sta $4000; rts"
    assert drawn(f"{video}; {picture}", model=3)[:2] == [(255, 0, 0), (0, 0, 255)]
