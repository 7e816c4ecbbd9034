"""The demo, with no ROM of Tandy's: on the simulator, and on MAME with its keyboard."""

import random
import subprocess

import pytest

from retrobench.benchmarks.names import assembly, demo, reference
from retrobench.benchmarks.names.settings import check
from retrobench.harness.errors import UsageError
from retrobench.targets.coco.agent.firmware import CONSTANTS, as_rom
from retrobench.targets.coco.contract import SCREEN
from retrobench.targets.coco.simulation.engine import engine
from retrobench.targets.m6809.assembler import assemble
from tests.support.names import params, write_corpus
from tests.support.tools import ROOT, need

pytestmark = pytest.mark.emulator

CURSOR, RETURN, STACK = 0x88, 0xFFF0, 0x7F36
NO_KEY, A_KEY = 0x7F, 0x7E
FULL = "\N{FULL BLOCK}"


def lines(screen):
    text = "".join(
        FULL if code == 0xAC else "-" if code > 127 else chr((code ^ 32) % 64 + 32) for code in screen
    )
    return [text[start : start + 32].rstrip() for start in range(0, len(text), 32)]


def expected_names(settings):
    image_size = 2 * settings.tokens * (3 * settings.width + 1)
    return reference.answer(settings)[0][image_size:].decode().splitlines()


class Coco:
    """Loaded over whatever was in memory, and called as BASIC's EXEC calls."""

    def __init__(self, image):
        self.cpu = engine().simulator()  # the keyboard is plain memory
        self.cpu.until, self.dump = RETURN, self.cpu.dump
        self.cpu.load(0, random.Random(0).randbytes(0x8000))
        for segment in image.segments:
            self.cpu.load(*segment)
        self.entry = image.entry

    def execute(self):
        self.cpu.start(self.entry, STACK, RETURN, 0)
        self.cpu["u"] = 0x1234

    def go(self, cycles, key=NO_KEY):
        self.cpu.load(0xFF00, bytes([key]))
        self.cpu.run(self.cpu.cycles + cycles)
        return lines(self.dump(SCREEN.start, len(SCREEN)))

    def wait(self, key=NO_KEY):
        """Until it has come to rest at the keyboard."""
        return self.go(30_000_000, key)


def test_it_trains_waits_for_a_key_prints_and_returns():
    settings = check(params())
    coco = Coco(demo.build(settings))
    before = coco.dump(0, 0x8000)
    coco.execute()
    assert coco.go(5_400_000)[:4] == [
        "290 PARAMETERS LEARN SOME NAMES",
        "EPOCH 10 OF 20",
        FULL * 16 + "-" * 16,
        "",
    ]
    assert coco.wait()[1:5] == ["EPOCH 20 OF 20", FULL * 32, "PRESS ANY KEY", ""]
    assert coco.wait(A_KEY)[3:] == [*expected_names(settings), "", ""]
    coco.go(1000)
    assert [coco.cpu[name] for name in ("pc", "s", "dp", "u")] == [RETURN, STACK, 0, 0x1234]
    assert int.from_bytes(coco.dump(CURSOR, 2)) == SCREEN.start + 14 * 32
    allowed = {*SCREEN, *assembly.BASIC_RAM, *range(STACK - 100, STACK), CURSOR, CURSOR + 1}
    assert {at for at, byte in enumerate(coco.dump(0, 0x8000)) if byte != before[at]} <= allowed


def test_long_names_wrap_and_scroll_and_a_second_exec_does_the_same(tmp_path):
    corpus = write_corpus(tmp_path / "long.txt", 9, 14, letters=15)
    settings = check(params(corpus=corpus, epochs=3, width=6))
    names = expected_names(settings)
    wrapped = [name[start : start + 32].rstrip() for name in names for start in range(0, len(name), 32)]
    assert len(wrapped) > 15
    coco = Coco(demo.build(settings))
    for _ in range(2):
        coco.execute()
        coco.wait()
        assert coco.wait(A_KEY) == [*wrapped[-15:], ""]
        coco.go(1000)


def test_a_model_too_large_for_basics_ram_is_refused(tmp_path):
    with pytest.raises(UsageError, match="more than Disk BASIC leaves free"):
        demo.build(check(params(corpus=write_corpus(tmp_path / "c.txt", 100, 1000), width=6)))


@pytest.mark.parametrize("width", [1, 6])
@pytest.mark.parametrize("ram", [assembly.BASIC_RAM, assembly.JOB_RAM])
def test_the_large_tables_are_used_only_where_they_fit(tmp_path, width, ram):
    def model(tokens):
        return check(
            params(corpus=write_corpus(tmp_path / "c.txt", tokens, 2 * tokens), width=width, task="infer")
        )

    fullest = next(
        each for each in map(model, range(100, 1, -1)) if assembly.defines("tuned", each, ram)["ROOMY"]
    )
    for program in ("demo", "tuned"):
        assert assembly.build(program, fullest, ram).symbols["masses_end"] <= ram.stop


# As under BASIC: the keyboard is set up, and the video interrupt is running.
ROM = """
MODEL   equ     2
        include "reset.inc"
        lds     #$7F36
        ldx     #$FF00
        clr     1,x
        clr     3,x
        clr     ,x
        ldd     #$FF34
        sta     2,x
        stb     1,x
        incb
        stb     3,x
        sta     $FFC9           ; show $0400
        lda     #$7E
        ldx     #irq
        sta     $010C
        stx     $010D
        andcc   #$EF
        clr     <0
loaded  tst     <0
        beq     loaded
        jsr     ENTRY
        inc     <0
back    bra     back
irq     lda     $FF02
        rti
"""

SCRIPT = """
local ram = manager.machine.devices[":maincpu"].spaces["program"]
local key = manager.machine.ioport.ports[":row0"]:field(2)
local function report(seconds)
  emu.wait(seconds)
  local hex = ram:read_range(0x400, 0x5FF, 8):gsub(".", function(c) return ("%02x"):format(c:byte()) end)
  print("screen " .. hex .. " " .. ram:read_u8(0))
end
coroutine.wrap(function()
  emu.wait(0.5)
  local data = io.open("ram.raw", "rb"):read("a")
  for at = 1, #data do ram:write_u8(0x2FFF + at, data:byte(at)) end
  ram:write_u8(0, 1)
  report(15)
  key:set_value(1)
  report(3)
  key:set_value(0)
  report(1)
  manager.machine:exit()
end)()
"""


def test_on_mame_with_a_real_key(tmp_path):
    mame, settings = need("mame"), check(params())
    image = demo.build(settings)
    (tmp_path / "ram.raw").write_bytes(Coco(image).dump(assembly.BASIC_RAM.start, len(assembly.BASIC_RAM)))
    (tmp_path / "rom.asm").write_text(ROM)
    (tmp_path / "demo.lua").write_text(SCRIPT)
    agent, defines = ROOT / "targets/coco/agent", CONSTANTS | {"ENTRY": image.entry}
    rom = as_rom(assemble(tmp_path / "rom.asm", defines=defines, include_dirs=[agent]).image)
    (tmp_path / "coco2b").mkdir()
    (tmp_path / "coco2b/extbas11.rom").write_bytes(rom[:0x2000])
    (tmp_path / "coco2b/bas13.rom").write_bytes(rom[0x2000:0x4000])
    options = "-noreadconfig -rompath . -skip_gameinfo -video none -sound none -nothrottle -seconds_to_run 30"
    argv = [mame, "coco2b", *options.split(), "-ext", "", "-autoboot_script", "demo.lua"]
    done = subprocess.run(
        argv, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=300
    )
    reports = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("screen ")]
    assert [state for _, state in reports] == ["1", "1", "2"], done.stdout + done.stderr
    waiting, pressed, _ = (lines(bytes.fromhex(screen)) for screen, _ in reports)
    assert waiting[3:5] == ["PRESS ANY KEY", ""]
    assert pressed[3:14] == expected_names(settings)
