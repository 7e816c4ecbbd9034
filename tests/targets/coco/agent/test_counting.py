"""The agent's count on the emulators, against the simulator's."""

import random

import pytest

from retrobench.harness.errors import Crashed, TimedOut, UsageError
from retrobench.harness.model.job import Call, Request
from retrobench.targets.coco.contract import ENTRY_PHASE
from retrobench.targets.coco.drivers.simulator import SimulatedDriver
from retrobench.targets.coco.machine import Registers
from tests.support.coco_jobs import EMULATORS, emulator, opened, program, run
from tests.support.departures import cycles_on_xroar

pytestmark = pytest.mark.emulator

MACHINES = [
    *[("xroar", {"model": model, "video": video}) for model in (1, 2, 3) for video in ("ntsc", "pal")],
    *[("mame", {"model": model}) for model in (1, 2, 3)],
    ("mame", {"model": 3, "video": "pal", "link": "serial"}),
]
# The longest instructions are among them, since they hold an interrupt up the most.
STEPS = [
    *["nop", "mul", "tsta", "adda #37", "eorb #91", "rola", "daa", "exg a,b", "addd $4000", "std $4000"],
    *["inc $4002", "leau 3,u;leau -3,u", "cmpy [cell]", "tst [cell]", "bcc *+3;incb"],
    "pshs cc,a,b,dp,x,y,u;puls cc,a,b,dp,x,y,u",
    "pshs cc,a,b,dp,x,y,u,pc;leas 12,s",
]
END = "rts;cell: fdb $4000"
LONG = "ldx #20000;wait: leax -1,x;bne wait"  # more than ten fields


def on(machines):
    def ids(each):
        return "-".join(map(str, [each[0], *each[1].values()]))

    @pytest.fixture(scope="module", params=machines, ids=ids)
    def fixture(request):
        with emulator(request.param[0], **request.param[1]) as driver:
            yield driver

    return fixture


every_coco = on(MACHINES)
coco = on([("xroar", {"model": 2}), ("mame", {"model": 2}), ("mame", {"model": 3})])
BLIND = "lda $FF68"  # an RS-232 Pak, where the simulator stops


def generated(rng, cycles):
    """A routine of roughly this length."""
    steps = rng.choices(STEPS, k=min(cycles // 10, 12))
    inner = min(cycles // 100, 1000)
    if not inner:
        return program(";".join([*steps, END]))
    loops = f"ldy #{cycles // 100 // inner};outer: ldx #{inner};inner: {';'.join(steps)}"
    return program(f"{loops};leax -1,x;bne inner;leay -1,y;bne outer;{END}")


def agrees(driver, routine):
    call = Call(peek=[(0x4000, 4)], timeout=200)
    with opened(SimulatedDriver, toolchains=["builtin"]) as simulator:
        got, right = driver.call(routine, call), simulator.call(routine, call)
    assert got.registers.items() <= right.registers.items()
    assert (got.peeked, got.notes) == (right.peeked, right.notes)
    if driver.title == "XRoar":
        assert (got.cycles, got.cycles_error) == (cycles_on_xroar(routine, Request(timeout=200)), None)
    else:
        assert abs(got.cycles - right.cycles) <= got.cycles_error == got.cycles // 10**6 + 2


def test_generated_routines(every_coco):
    rng = random.Random(every_coco.machine)
    for cycles in (10, 50, 1000, 14_000, 20_000, 300_000, 2_000_000):
        agrees(every_coco, generated(rng, cycles))


def test_routines_that_end_around_a_field_edge(coco):
    """Whether the last interrupt is taken or left waiting, the count is the same."""
    field = coco.opened.stopwatch.field
    for nops in range(4):
        coco.load(program(f"loop: leax -1,x;bne loop;{'nop;' * nops}rts"), {})
        for loops in range((field - ENTRY_PHASE) // 8 - 6, (field - ENTRY_PHASE) // 8 + 2):
            returned = coco.opened.call(0x3000, Registers(x=loops), 1)
            assert abs(returned.cycles - (8 * loops + 2 * nops + 5)) <= (returned.cycles_error or 0)


def test_the_machine_is_recognised(every_coco):
    agent, settings = every_coco.opened, every_coco.settings
    assert agent.identity == (settings.model == 3, "6809", 512 if settings.model == 3 else 64)
    has_pal_field = not every_coco.emulator.startswith("MAME 0.251,")
    assert agent.stopwatch.is_pal == (settings.video == "pal" and has_pal_field)
    assert round(agent.clock_hz) == {"ntsc": 894_886, "pal": 889_846}[settings.video]


def test_registers_go_in_and_come_out(coco):
    registers = {"a": 1, "b": 2, "x": 0x1234, "y": 0x5678, "u": 0x9ABC, "dp": 0x40, "cc": 0xC5}
    changed = {"x": 0x5678, "y": 0x1234, "d": 0x102, "s": 0x2000}
    assert run(coco, "exg x,y;rts", registers=registers).registers == registers | changed


def test_a_job_starts_from_clean_memory(coco):
    run(coco, "ldd #$5555;std $2000;std $7FFE;std $1E00;std $05FE;rts")
    peeked = run(
        coco, "sts $4000;rts", peek=[(0x2000, 2), (0x7FFE, 2), (0x1E00, 2), (0x400, 512), (0x4000, 2)]
    )
    assert peeked.peeked == [bytes(2), bytes(2), bytes(2), b"\x60" * 512, b"\x1f\xfe"]


def test_an_interrupt_takes_twelve_bytes_of_the_stack(coco):
    outcome = run(coco, f"sts $4100;lds #$4010;{LONG};lds $4100;rts", peek=[(0x4000, 16)])
    assert outcome.peeked[0][:4] == bytes(4)
    assert outcome.cycles


def test_the_agent_shows_its_state(coco):
    """The job copies the agent's screen. The simulator does not get that far, so the agent stays at home."""
    code = f"{BLIND};ldx #$1C00;copy: lda ,x+;sta $4000-$1C01,x;cmpx #$1E00;bne copy;rts"
    screen = run(coco, code, peek=[(0x4000, 512)]).peeked[0]
    assert bytes(byte for byte in screen if byte != 0x60) == b"RETROBENCHAGENTRUNNING"


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        (f"{LONG};rts", 160_008),
        (f"orcc #$10;{LONG};andcc #$EF;ldx #9000;more: leax -1,x;bne more;rts", 232_017),
        (f"lda #$34;sta $FF03;{LONG};rts", 160_015),
        (f"lda #$35;sta $FF01;{LONG};rts", 160_015),
    ],
)
def test_a_job_that_the_simulator_cannot_follow_is_counted_by_the_second_clock(coco, code, cycles):
    outcome = run(coco, f"{BLIND};{code}")
    assert abs(outcome.cycles - 5 - cycles) <= (outcome.cycles_error or 0) <= 2
    assert "a device at $FF68" in outcome.notes[0]


@pytest.mark.parametrize("name", EMULATORS)
def test_a_job_that_changes_the_timing_unseen_gets_no_count(name):
    with emulator(name, model=3) as driver:
        # On MAME 0.276 so short a job comes out below zero, and a note that it has no count comes first.
        assert "takes the clock as steady" in run(driver, f"{BLIND};sta $FFD9;rts").notes[-1]
        assert "50 and 60" in run(driver, f"lda #8;sta $FF98;{LONG};rts").notes[0]
        agrees(driver, program(f"{LONG};rts"))


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [
        ("loop: leax 1,x;bne loop;leay 1,y;bra loop", TimedOut, "--timeout.*not sent"),
        ("jsr $A928;rts", Crashed, r"BASIC's ROM at \$A928.*not sent"),
        ("nop", Crashed, "missing RTS"),
        ("fdb $104F;rts", Crashed, "6309"),
        (f"{BLIND};bra *", TimedOut, r"stopped at \$3003.*--timeout"),
        (f"{BLIND};swi", Crashed, r"SWI.*\$3003"),
        (f"{BLIND};com $0E00;rts", Crashed, "wrote over the agent"),
        (f"{BLIND};jmp [$FFFE]", Crashed, "restarted"),
        (f"{BLIND};com $1400;rts", Crashed, "upset the agent"),
    ],
)
def test_a_failed_job_is_named_and_the_next_one_runs(coco, code, error, cause):
    with pytest.raises(error, match=cause):
        run(coco, code, timeout=1)
    agrees(coco, program("mul;rts"))


def test_a_job_just_within_its_time_out_is_not_stopped(coco):
    assert run(coco, "ldx #55000;wait: leax -1,x;bne wait;rts", timeout=0.5).cycles  # 0.492 s


@pytest.mark.parametrize(("code", "place"), [("rts", 0xFEFF), (f"{BLIND};rts", 0x1DFF), ("swi", 0x1FF8)])
def test_memory_that_is_not_as_the_job_left_it_is_refused(coco, code, place):
    with pytest.raises(UsageError, match="Peek elsewhere"):
        run(coco, code, peek=[(place, 2)])
