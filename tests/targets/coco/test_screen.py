from PIL import ImageColor

from retrobench.targets.coco import screen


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
