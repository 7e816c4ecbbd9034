"""How a call ended, from the runner's report and what the scout expected."""

from retrobench.harness.errors import CellError, Crashed, TimedOut
from retrobench.targets.coco.agent.runner import CallReport, Ending
from retrobench.targets.coco.agent.scout import Scouted
from retrobench.targets.coco.machine import Return
from retrobench.targets.coco.simulation.stand_ins import CHROUT_CYCLES, POLCAT_CYCLES


def failure_of(report: CallReport, seen: Scouted, timeout: float) -> CellError | None:
    if report.ending == Ending.EXPIRED:
        return TimedOut(
            f"The program had not returned after {timeout:g} s, and was stopped at ${report.pc:04X}. "
            "Look for an endless loop there, or allow more with --timeout."
        )
    unlike = "On the simulator it does not: look for a read of memory that nothing has set."
    if report.ending == Ending.RETURNED:
        return Crashed(f"The program returned. {unlike}") if seen.swi else None
    if seen.stops_in_polcat or (
        seen.swi and _swi_address(report, seen) == seen.returned.more_registers["pc"]
    ):
        return None
    near = report.pc - 1 & 0xFFFF
    return Crashed(
        f"The program met a SWI, or an interrupt that it has no handler for, near ${near:04X}. "
        f"{'End it with RTS.' if seen.blind else unlike}"
    )


def uncounted(report: CallReport, seen: Scouted, printed: bytes, cpu: str) -> Return:
    """All but the count, for a call that did not fail."""
    more = {}
    if not seen.stops_in_polcat:
        more["s"] = report.s
        if seen.swi:
            more["pc"] = _swi_address(report, seen)
    if cpu == "6309":
        q = report.registers.a << 24 | report.registers.b << 16 | report.w
        more |= {"e": report.w >> 8, "f": report.w & 0xFF, "w": report.w, "q": q, "v": report.v}
    breaches = list(seen.returned.breaches)
    if seen.blind:
        breaches = [f"The count takes the clock as steady: the simulator cannot tell, since {seen.blind}."]
    if seen.stops_in_polcat:
        breaches.append("The count runs on to the program's next call of POLCAT.")
    in_stand_ins = len(printed) * CHROUT_CYCLES + report.key_calls * POLCAT_CYCLES
    return Return(
        report.registers,
        cycles=None,
        breaches=breaches,
        stop=seen.returned.stop if seen.swi else "return",
        console=printed.decode("latin-1").replace("\r\n", "\n").replace("\r", "\n"),
        more_registers=more,
        ending="" if seen.blind else seen.returned.ending,
        hints=seen.returned.hints,
        rom_cycles=in_stand_ins if seen.blind else seen.returned.rom_cycles,
        unfollowed=seen.blind,
    )


def _swi_address(report: CallReport, seen: Scouted) -> int:
    return report.pc - (1 if seen.swi == 1 else 2)
