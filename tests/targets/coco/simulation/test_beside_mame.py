"""The simulated machine beside MAME, on programs that use interrupts, 64K and the MMU."""

import pytest

from retrobench.harness.system import process
from retrobench.targets.coco.agent.firmware import as_rom
from retrobench.targets.coco.drivers.mame import MameDriver
from retrobench.targets.coco.drivers.simulator import SimulatedDriver
from retrobench.targets.m6809.assembler import assemble
from tests.support.coco_jobs import make, opened, program, run
from tests.support.departures import coco_3_lines_short
from tests.support.tools import need

pytestmark = pytest.mark.emulator

# It sets the chips as BASIC does, and calls the program just after the start of a field.
ROM = """
        org     $BFF2
        fdb     $0100,$0103,$010F,$010C,$0106,$0109,reset
        org     $FFF2
        fdb     $FEEE,$FEF1,$FEF4,$FEF7,$FEFA,$FEFD,reset
        org     $AB00
reset   sta     $FFDD
        ifeq    MODEL-3
        ldx     #$FFA0
        lda     #$38
blocks  sta     ,x+
        inca
        cmpa    #$40
        bne     blocks
        ldd     #$B410          ; MAME starts with a GIME interrupt that goes only once it has been enabled
        sta     $FF90
        stb     $FF92
        stb     $FF93
settle  incb
        bpl     settle
        clr     $FF92
        clr     $FF93
        ldd     $FF92
        lda     #$CE
        sta     $FF90
        lda     #$16            ; LBRA $010F and LBRA $010C
        sta     $FEF4
        sta     $FEF7
        ldd     #$0218
        std     $FEF5
        ldd     #$0212
        std     $FEF8
        endc
        lds     #$2000
        ldx     #image
        ldu     #$3000
copy    lda     ,x+
        sta     ,u+
        cmpx    #image_end
        bne     copy
        ldd     #$3435
        sta     $FF01
        stb     $FF03
        lda     $FF02
edge    tst     $FF03
        bpl     edge
        lda     $FF02
        ldb     #200
phase   decb
        bne     phase
        jsr     $3000
        orcc    #$50
stay    bra     stay
image   includebin "job.raw"
image_end
"""
SCRIPT = """
emu.register_stop(function()
  local ram = manager.machine.devices[":maincpu"].spaces["program"]
  print("words " .. ram:read_u16(0x2800) .. " " .. ram:read_u16(0x2802))
end)
"""
MACHINES = {
    "coco2b": {"model": 2},
    "coco3": {"model": 3},
    "coco3h": {"model": 3, "cpu": "6309"},
}

START = "orcc #$50; ldd #0; std $2800; std $2802; lda #$7e; sta $10c; sta $10f; ldx #it; stx $10d; stx $110"
COUNT = "it: pshs x; ldx $2800; leax 1,x; stx $2800; puls x"
SPIN = "andcc #$af; ldx #20000; spin: leax -1,x; bne spin; orcc #$50"
ONLY_GIME = "lda #$34; sta $ff03; lda #$fe; sta $ff90"
# name: (program, how far apart each of its two words may be)
EVERY_MODEL = {
    "fields": (f"{START}; {SPIN}; rts; {COUNT}; lda $ff02; rti", 0),
    "lines": (
        f"{START}; ldd #$3534; sta $ff01; stb $ff03; {SPIN}; rts; {COUNT}; pshs a; lda $ff00; puls a; rti",
        3,
    ),
    "polling": (
        f"{START}; ldb #9; f: lda $ff02; w: leay 1,y; tst $ff03; bpl w; decb; bne f; sty $2802; it: rts",
        9,
    ),
    "sync": (
        f"{START}; ldd #$3534; sta $ff01; stb $ff03; s: lda $ff00; sync; leay 1,y; tst $ff03; bpl s; "
        "sty $2802; it: rts",
        1,
    ),
    "cwai": (f"{START}; ldb #7; c: cwai #$ef; decb; bne c; rts; {COUNT}; lda $ff02; sts $2802; rti", 0),
    "64K": (
        f"{START}; sta $ffdf; ldd #$5c39; std $c000; jsr $c000; sta $ffde; clr $c000; sta $ffdf; "
        "lda $c000; sta $ffde; std $2800; it: rts",
        0,
    ),
}
COCO_3 = {
    "mmu": (
        f"{START}; ldd #$0511; sta $ffa2; stb $4000; ldd #$3622; sta $ffa2; stb $4000; lda #5; "
        "sta $ffa3; lda $6000; ldb $4000; std $2800; ldd $ffa2; anda #$3f; andb #$3f; std $2802; "
        "it: rts",
        0,
    ),
    "task": (
        f"{START}; ldx $ffa0; stx $ffa8; ldd #$3a39; std $ffaa; sta $2803; inc $2801; lda #1; "
        "sta $ff91; ldb $6801; clr $ff91; stb $2802; it: rts",
        0,
    ),
    "timer by lines": (
        f"{START}; {ONLY_GIME}; ldd #$2000; sta $ff92; stb $ff91; ldb #20; stb $ff95; clr $ff94; "
        f"{SPIN}; rts; {COUNT}; lda $ff92; rti",
        1,
    ),
    "fast timer": (
        f"{START}; {ONLY_GIME}; lda #$20; sta $ff93; sta $ff91; ldd #2000; stb $ff95; sta $ff94; "
        f"{SPIN}; rts; {COUNT}; tst $ff93; rti",
        1,
    ),
    "fast clock": (f"{START}; sta $ffd9; {SPIN}; sta $ffd8; rts; {COUNT}; lda $ff02; rti", 0),
}
HITACHI = {
    "native frame": (
        f"{START}; fcb $11,$3d,1; cwai #$ef; fcb $11,$3d,0; rts; {COUNT}; lda $ff02; sts $2802; rti",
        0,
    ),
}
# The turns that a loop loses when each field is a line of 57 cycles shorter.
FEWER_FOR_A_LINE = {"polling": 9 * 57 // 15, "sync": 1}
CASES = [
    *[(machine, name, *case) for machine in ("coco2b", "coco3") for name, case in EVERY_MODEL.items()],
    *[("coco3h", name, *case) for name, case in (COCO_3 | HITACHI).items()],
]


def on_mame(machine, lines, folder):
    (folder / "job.raw").write_bytes(program(lines).image.segments[0].data)
    (folder / "rom.asm").write_text(ROM)
    (folder / "words.lua").write_text(SCRIPT)
    rom = as_rom(assemble(folder / "rom.asm", defines={"MODEL": MACHINES[machine]["model"]}).image)
    (folder / machine).mkdir()
    for name, data in {
        "extbas11.rom": rom[:0x2000],
        "bas13.rom": rom[0x2000:0x4000],
        "coco3.rom": rom,
    }.items():
        (folder / machine / name).write_bytes(data)
    options = "-noreadconfig -rompath . -skip_gameinfo -video none -sound none -nothrottle -seconds_to_run 2"
    argv = [need("mame"), machine, *options.split(), "-ext", "", "-autoboot_script", "words.lua"]
    done = process.run(argv, cwd=folder, env={"HOME": str(folder)}, timeout=300)
    (words,) = [line.split()[1:] for line in done.stdout.decode().splitlines() if line.startswith("words ")]
    return [int(word) for word in words]


@pytest.mark.parametrize(("machine", "name", "lines", "slack"), CASES, ids=[f"{m} {n}" for m, n, *_ in CASES])
def test_mame_agrees(machine, name, lines, slack, tmp_path):
    lines = f"ldy #0; {lines}"
    with opened(SimulatedDriver, toolchains=["builtin"], **MACHINES[machine]) as simulator:
        outcome = run(simulator, lines, peek=[(0x2800, 2), (0x2802, 2)])
    ours = [int.from_bytes(word) for word in outcome.peeked]
    assert any(ours)
    if machine == "coco3" and name in FEWER_FOR_A_LINE:
        ours[1] -= FEWER_FOR_A_LINE[name] * coco_3_lines_short(make(MameDriver))
    assert ours == pytest.approx(on_mame(machine, lines, tmp_path), abs=slack)
