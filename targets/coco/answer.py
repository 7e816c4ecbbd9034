"""Where a benchmark's answer is, once its calls are made."""

from retrobench.harness.errors import BuildFailed, Crashed
from retrobench.targets.coco.machine import Machine
from retrobench.targets.coco.program import CocoProgram


def read_answer(machine: Machine, program: CocoProgram, console: str) -> bytes:
    places = answer_places(machine, program)
    if places:
        return b"".join(machine.read(place.start, len(place)) for place in places)
    if not console or "bench_output" in program.symbols:
        raise BuildFailed(
            "The program prints nothing, and does not say where its output is. Add the label "
            "bench_output with bench_output_end or bench_output_size, "
            'or put peek = ["ADDR:LEN"] in its variant.'
        )
    return console.encode("latin-1")


def answer_places(machine: Machine, program: CocoProgram) -> list[range]:
    """Empty if the program names none."""
    symbols = program.symbols
    if program.peek:
        starts = [(program.address(place, length), length) for place, length in program.peek]
        return [range(start, start + length) for start, length in starts]
    if "bench_output" not in symbols or not {"bench_output_end", "bench_output_size"} & symbols.keys():
        return []
    start = symbols["bench_output"]
    if "bench_output_end" in symbols:
        length = symbols["bench_output_end"] - start
    else:
        length = int.from_bytes(machine.read(symbols["bench_output_size"], 2))
    if not 0 <= length <= 0x10000 - start:
        raise Crashed(
            f"An output of {length} bytes at ${start:04X} does not fit in memory. "
            "Check bench_output_end or bench_output_size."
        )
    return [range(start, start + length)]
