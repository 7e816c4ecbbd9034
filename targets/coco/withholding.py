"""Counts that are exact, and still far from what a real CoCo would take. A row is given none."""

from collections.abc import Sequence

from retrobench.targets.coco.machine import Return

MOST_IN_ROM = 0.25  # of the program's own cycles
MOST_DEPARTURE = 0.1  # of an emulator's count from the simulator's


def why_withheld(timed: Sequence[Return], is_emulated: bool, is_unreliable: bool = False) -> str:
    """An unreliable emulator's count stands only where the simulator confirms it."""
    cycles = sum(each.cycles or 0 for each in timed)
    in_rom = sum(each.rom_cycles for each in timed)
    if in_rom > MOST_IN_ROM * cycles:
        return (
            f"It gets no count: besides its own {cycles:,} cycles, BASIC's ROM would spend roughly "
            f"{in_rom:,} on printing and keys, which the lab cannot count. "
            "Name the work bench_run, and print in bench_finish."
        )
    if is_unreliable and any(each.simulated_cycles is None for each in timed):
        return (
            "It gets no count: this emulator has the wrong cycles for many of a 6309's instructions, and the "
            "simulator could not follow the program to confirm them. Use a real CoCo."
        )
    simulated = sum(each.simulated_cycles or each.cycles or 0 for each in timed)
    error = sum(each.cycles_error or 0 for each in timed)
    if is_emulated and abs(cycles - simulated) > MOST_DEPARTURE * simulated + error:
        return (
            f"It gets no count: this emulator gives {cycles:,} cycles, where the chip's timings add up to "
            f"{simulated:,}. Take its speed from the simulator."
        )
    return ""
