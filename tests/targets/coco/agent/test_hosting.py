"""Programs that take the whole machine, on the emulators and on the simulator."""

import contextlib

import pytest

from retrobench.harness.errors import BuildFailed, Crashed, Unreachable
from retrobench.harness.model.job import Call
from retrobench.targets.coco.drivers.mame import MameDriver
from retrobench.targets.coco.drivers.simulator import SimulatedDriver
from tests.support.coco_jobs import EMULATORS, emulator, opened, program, run
from tests.support.departures import coco_3_lines_short
from tests.support.tools import need

pytestmark = pytest.mark.emulator

LONG = "ldx #20000;wait: leax -1,x;bne wait"
MINUTE = "ldy #103;wait: leax -1,x;bne wait;leay -1,y;bne wait"
PEEK = [(0x0E00, 4), (0x25FC, 4), (0x4000, 4), (0x5FFC, 4)]


def masked(code):
    return f"pshs cc;orcc #$50;{code};puls cc,pc"


def blast(start, stop):
    fill = f"ldd #$1234;ldx #$5678;fill: pshs d,x;cmps #{start};bne fill"
    return f"sts back+2;lds #{stop};{fill};back: lds #0"


ON_EVERY_COCO = {
    "returns with IRQ masked": "orcc #$50;rts",
    "blasts with S": masked(blast(0x0E00, 0x2600)),
    "waits for fields": masked("ldb #60;field: lda $FF02;look: tst $FF03;bpl look;decb;bne field;lda $FF02"),
    "runs in upper RAM": masked("sta $FFDF;ldd #$4C39;std $9000;jsr $9000;std $4000;sta $FFDE"),
    "turns the interrupt off": f"lda #$34;sta $FF03;{LONG};rts",
    "has its own handler": (
        "ldx #own;stx $010D;look: lda $4000;cmpa #5;bne look;orcc #$50;rts;own: lda $FF02;inc $4000;rti"
    ),
    "loads over the agent": "jmp $0E00;org $0E00;mul;rts",
    "uses the low pages": "ldd #$55AA;std $70;std $0100;ldx $70;stx $4000;rts",
    "ends in SWI": "lda #42;sta $4000;swi",
    "ends in SWI2": "swi2",
    "ends in a loop": f"{LONG};bra *",
    "prints": "ldb #200;next: tfr b,a;jsr [$A002];decb;bne next;rts",
    "prints last, and loops": "lda #65;jsr [$A002];bra *",
    "prints much": "ldx #3000;lda #65;next: jsr [$A002];leax -1,x;bne next;rts",
    "waits for a key": "mul;look: jsr [$A000];beq look;rts",
}
ON_A_COCO_3 = {
    "remaps the MMU": (
        "ldd #$3011;sta $FFA2;stb $4000;ldd #$0522;sta $FFA2;stb $4000;lda #$30;sta $FFA2;lda $4000;rts"
    ),
    "maps the agent's home out": masked(f"ldd #$3038;sta $FFA0;{LONG};stb $FFA0"),
    "sets a graphics mode": f"orcc #$50;lda #$4C;sta $FF90;ldd #$807E;std $FF98;{LONG};rts",
}
FIELDS_WAITED = {"waits for fields": 60, "has its own handler": 5}
NATIVE = "pragma 6309;ldmd #1;ldq #$12345678;stq $4000"


@contextlib.contextmanager
def beside_the_simulator(name, **settings):
    simulated = opened(SimulatedDriver, toolchains=["builtin"], **settings)
    with emulator(name, **settings) as driver, simulated as simulator:
        yield driver, simulator


def pairs(**settings):
    @pytest.fixture(scope="module", params=EMULATORS)
    def fixture(request):
        with beside_the_simulator(request.param, **settings) as pair:
            yield pair

    return fixture


coco2, coco3, fast = pairs(), pairs(model=3, cpu="6309"), pairs(model=3, ram_kb=128, fast=True)


def compare(pair, code, most_error=3, departure=0, **call):
    """`departure` is MAME's, from the cycles of real chips."""
    driver, simulator = pair
    call = {"peek": PEEK, "timeout": 100, **call}
    got, right = run(driver, code, **call), run(simulator, code, **call)
    assert (got.stop, got.console, got.peeked) == (right.stop, right.console, right.peeked)
    assert [got.registers[name] for name in "dxyu"] == [right.registers[name] for name in "dxyu"]
    off = got.cycles - right.cycles - (departure if driver.title == "MAME" else 0)
    assert abs(off) <= (got.cycles_error or 0) <= most_error + got.cycles // 10**6
    return got


def allowed(pair, job):
    """On MAME alone a field's edge may slip by a cycle, and so a wait by a turn of its loop."""
    return 3 + 57 * (pair[0].title == "MAME" and job in FIELDS_WAITED)


def compare_on_a_coco_3(pair, job, line):
    """Where the field is shorter, a wait ends a line sooner for each field."""
    sooner = FIELDS_WAITED.get(job, 0) * line * coco_3_lines_short(pair[0])
    compare(pair, (ON_EVERY_COCO | ON_A_COCO_3)[job], departure=-sooner, most_error=allowed(pair, job))


@pytest.mark.parametrize("job", ON_EVERY_COCO)
def test_on_a_coco_2(coco2, job):
    compare(coco2, ON_EVERY_COCO[job], most_error=allowed(coco2, job))


@pytest.mark.parametrize("job", ON_EVERY_COCO | ON_A_COCO_3)
def test_on_a_coco_3_with_a_6309(coco3, job):
    compare_on_a_coco_3(coco3, job, line=57)


@pytest.mark.parametrize("job", ["waits for fields", "blasts with S", "prints", "remaps the MMU"])
def test_at_the_fast_clock(fast, job):
    compare_on_a_coco_3(fast, job, line=114)


def test_a_job_that_was_not_tried_first_is_not_trusted_with_the_clock_or_with_leftovers(coco3):
    driver, untried = coco3[0], "lda $FF68"
    assert run(driver, f"{untried};sta $FFD9;{LONG};rts").cycles is None
    before = run(driver, f"{untried};inc $03F0;rts", peek=[(0x03F0, 1)]).peeked
    assert run(driver, f"{untried};inc $03F0;rts", peek=[(0x03F0, 1)]).peeked == before
    with pytest.raises(BuildFailed, match="earlier job left"):
        run(driver, f"{untried};rts", peek=[(0x0700, 1)])


def test_interrupts_masked_for_a_minute(coco2):
    assert compare(coco2, masked(MINUTE)).cycles > 60 * 894_886


def test_a_job_that_changes_the_clock_itself(coco3):
    compare(coco3, f"sta $FFD9;{LONG};sta $FFD8;rts", most_error=250)
    compare(coco3, f"{LONG};sta $FFD9;rts", most_error=250)
    compare(coco3, f"{LONG};rts")


@pytest.mark.parametrize(
    ("ending", "departure"),
    [("rts", 0), ("swi", 0), ("ldx #$4000;ldy #$5000;ldw #$1000;tfm x+,y+;ldmd #0;rts", -4)],
)
def test_native_mode(coco3, ending, departure):
    compare(coco3, f"{NATIVE};{ending}", departure=departure, registers={"v": 7})
    compare(coco3, f"{LONG};rts")


@pytest.mark.parametrize(
    "code", ["ldb #10;next: cwai #$EF;decb;bne next;rts", "next: ldd $112;cmpb #5;bne next;rts"]
)
def test_a_job_that_waits_under_basics_interrupt_is_counted_within_its_error(coco2, code):
    compare(coco2, code, most_error=1000)


def test_a_6309s_trap_comes_back_to_the_agent(coco3):
    """The simulator stops at the device, so the division is sent."""
    with pytest.raises(Crashed, match="no handler for"):
        run(coco3[0], "pragma 6309;lda $FF68;divd #0;rts")
    compare(coco3, "mul;rts")


def test_the_agent_moves_to_upper_ram_and_back(coco2):
    compare(coco2, masked(blast(0x3100, 0x7C00)) + ";org $0600;zmb $2A00")
    assert coco2[0].opened.resident.address > 0x8000
    compare(coco2, "rts")
    assert coco2[0].opened.resident.address == 0x0E00


def test_until_keys_and_stack_arguments(coco2):
    compare(coco2, f"{LONG};there: mul;rts", until="there")
    compare(coco2, "ldd 2,s;rts", stack=b"\1\2", entry="start")
    echo = "next: jsr [$A000];beq next;jsr [$A002];cmpa #13;bne next;rts"
    assert compare(coco2, echo, keys="HI\n").console == "HI\n"


def test_a_wait_for_one_key_more_is_stopped_in_polcat(coco2):
    driver, simulator = coco2
    code = "bsr key;tfr a,b;bsr key;rts;key: jsr [$A000];beq key;rts"
    got, right = run(driver, code, keys="Z"), run(simulator, code, keys="Z")
    assert (got.stop, got.registers["b"]) == ("key", ord("Z"))
    assert abs(got.cycles - right.cycles - 12) <= (got.cycles_error or 0)  # for the JSR


def test_what_one_call_leaves_is_there_for_the_next(coco3):
    """The map, the mode and the clock; and memory, though the agent moves between the calls."""
    first = f"{NATIVE};lda #5;sta $FFA3;sta $6000;sta $FFD9;rts"
    routines = program(f"{first};second: ldq $4000;ldb $6000;stb $1000;rts")
    outcomes = []
    for target in coco3:
        target.call(routines, Call(entry="start"))
        outcomes.append(
            target.call(routines, Call(entry="second", keep=True, peek=[(0x1000, 1), (0x6000, 1)]))
        )
    assert [(each.registers["q"], each.peeked) for each in outcomes] == [(0x12055678, [b"\5", b"\5"])] * 2
    assert abs(outcomes[0].cycles - outcomes[1].cycles) <= (outcomes[0].cycles_error or 0)


@pytest.mark.parametrize(
    ("code", "call", "cause"),
    [
        (masked("sta $FFDE;" + blast(0x3100, 0x7C00)) + ";org $0600;zmb $2A00", {}, "host it"),
        ("sta $FFD9;rts", {}, "fast clock"),
        ("clr $FF02;lda $FF00;rts", {"keys": "A"}, "scans the keyboard"),
        ("lda there;there: rts", {"until": "there"}, "stop it at"),
    ],
)
def test_what_the_agent_cannot_do_is_put_down_to_the_agent(coco2, code, call, cause):
    with pytest.raises(BuildFailed, match=f"the agent cannot .*{cause}"):
        run(coco2[0], code, **call)


class SmallMame(MameDriver):
    ram = "32K"

    def arguments(self, *given):
        return [self.ram if each == "64K" else each for each in super().arguments(*given)]


def test_smaller_machines(monkeypatch):
    need("mame")
    with opened(SmallMame) as driver:
        assert driver.opened.identity.ram_kb == 32
        assert run(driver, ON_EVERY_COCO["prints"]).console
        with pytest.raises(BuildFailed, match="only 32K"):
            run(driver, ON_EVERY_COCO["runs in upper RAM"])
    with pytest.raises(Unreachable, match=r"32K CoCo.*ram_kb = 64"), opened(SmallMame, ram_kb=64):
        pass
    monkeypatch.setattr(SmallMame, "ram", "16K")
    with pytest.raises(Unreachable, match="16K of RAM, and the cable is sound"), opened(SmallMame):
        pass
