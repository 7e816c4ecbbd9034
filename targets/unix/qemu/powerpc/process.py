"""Running one program from its start to its end, and reporting what it cost."""

import contextlib
import errno
import importlib.util
import marshal
import os
import signal
import sys
from typing import TYPE_CHECKING, Any

from . import special
from .constants import ASKED, BAD_ADDRESS, CR, DEADLINE, INTERPRETED_ENOUGH, LR, NEEDS_BLOCK, PC
from .core import NAME
from .files import Files
from .kernel import Kernel
from .loader import INTERPRETER_BASE, PROGRAM_BASE, ElfImage, build_stack, make_unreadable
from .machine import PowerMachine
from .mapping import Mappings
from .paths import Paths
from .serving import table_of
from .signals import Signals
from .stops import Exited, Killed, Unserved
from .translator import Translator

if TYPE_CHECKING:
    from retrobench.targets.unix.qemu.file_log import FileLog
else:
    from file_log import FileLog  # this process knows only the folder above

SYSTEM_CALL = 0x44000002
DEEPEST_TRACE = 32
CALL_CYCLES = 500  # a guess at a system call's cost, and one more for each byte that it copies
COPYING_CALLS = (3, 4, 145, 146, 179, 180)


class Process:
    def __init__(
        self, machine: PowerMachine, orders: dict[str, Any], argv: list[bytes], log: FileLog
    ) -> None:
        self._machine = machine
        self.kernel_cycles = 0
        self._has_unreadable = bool(orders["unreadable"])
        memory, stack_size = machine.memory, orders["stack_size"]
        kernel = Kernel(machine, stack_size)
        paths = Paths(memory, argv[0], os.fsencode(orders["root"]), log.note, log.stand_in)
        self.program = ElfImage(memory, argv[0], PROGRAM_BASE)
        interpreter = None
        if self.program.interpreter:
            interpreter = ElfImage(memory, paths.find(self.program.interpreter), INTERPRETER_BASE)
        self._signals = Signals(machine)
        self._translator = Translator(machine, orders["assembler"], orders["folder"], orders["translating"])
        files, mappings = Files(memory, paths, kernel.random), Mappings(machine, self.program.end)
        self._calls = table_of(kernel, paths, files, mappings, self._signals)

        with open("/proc/self/environ", "rb") as file:  # as it was before Python added to it
            environment = file.read().split(b"\0")[:-1]
        environment[:0] = map(os.fsencode, orders["environment"])
        machine.r[1] = build_stack(memory, self.program, interpreter, argv, environment, stack_size)
        if self._has_unreadable:
            make_unreadable(memory, machine.r[1], *orders["unreadable"])
        machine.r[PC] = (interpreter or self.program).entry
        if orders["whole"]:
            machine.core.start_timing()
        else:  # see bench_passes in the runtime
            machine.blocks.starts_timing = self.program.function(b"bench_passes")
            machine.blocks.stops_timing = self.program.function(b"main")

    def run(self) -> None:
        """Ends by raising one of the exceptions of stops.py."""
        machine, signals = self._machine, self._signals
        while True:
            reason = machine.core.run(signals.deadline, self._translator.interval)
            try:
                if reason == NEEDS_BLOCK and not signals.resume():
                    machine.blocks.add(machine.r[PC])
                elif reason == ASKED:
                    self._answer()
                elif reason == BAD_ADDRESS:
                    signals.fault(signal.SIGSEGV)
                elif reason == DEADLINE:
                    signals.ring()
                elif reason == INTERPRETED_ENOUGH:
                    self._translator.consider()
            except OSError:  # from memory that is not there
                signals.fault(signal.SIGSEGV)
            if signals.pending:
                signals.deliver()

    def _answer(self) -> None:
        r = self._machine.r
        (word,) = self._machine.memory.words(r[PC] - 4, 1)
        if word == SYSTEM_CALL:
            self._system_call(r)
            return
        r[PC] -= 4  # in case it is at fault
        number = special.execute(self._machine, word)
        if number:
            self._signals.fault(number)
        r[PC] += 4

    def _system_call(self, r: memoryview) -> None:
        if r[0] not in self._calls:
            raise Unserved(f"makes system call {r[0]}, which the 604e model lacks")
        serve = self._calls[r[0]]
        try:
            r[3] = (serve(*r[3 : 2 + serve.__code__.co_argcount]) or 0) % 2**32
            r[CR] &= ~1
        except OSError as error:
            if error.errno == errno.EFAULT and self._has_unreadable:  # the program may overlook the failure
                raise Killed(int(signal.SIGSEGV)) from None
            r[3] = error.errno or 0
            r[CR] |= 1
        if self._machine.core.is_timing():
            self.kernel_cycles += CALL_CYCLES + (r[3] if r[0] in COPYING_CALLS else 0)

    def trace(self) -> list[int]:
        """The instruction at hand, then the calls that may have led to it, the latest first."""
        r, memory = self._machine.r, self._machine.memory
        addresses = [r[PC], r[LR] - 4]
        with contextlib.suppress(OSError):
            (frame,) = memory.words(r[1], 1)
            while len(addresses) < DEEPEST_TRACE:
                frame, return_address = memory.words(frame, 2)
                addresses.append(return_address - 4)
        return [(address - self.program.bias) % 2**32 for address in addresses]

    def profile(self) -> list[tuple[int, list[int], list[tuple[int, int, int, list[int]]]]]:
        """Each block's address, figures and calls, with addresses as they are in the program's file."""
        blocks = []
        for block in self._machine.blocks.made:
            figures, calls = self._machine.core.costs_of(block.handle)
            calls = [(callee - self.program.bias, *rest) for callee, *rest in calls]
            if any(figures):
                blocks.append((block.address - self.program.bias, figures, calls))
        return blocks


def _load_core(path: str) -> Any:
    spec = importlib.util.spec_from_file_location(NAME, path)
    assert spec and spec.loader
    core = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    return core


def main() -> None:
    """Takes a folder that holds `orders`, then the program's own command line. Writes `report` there."""
    folder = sys.argv[1]
    with open(f"{folder}/orders", "rb") as file:
        orders = marshal.load(file) | {"folder": folder}
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    core = _load_core(orders["core"])
    core.set_model(*orders["memory"], orders["profiling"], orders["most_steps"])
    report: dict[str, Any] = {}
    status = killer = 0
    log = FileLog()
    try:
        machine = PowerMachine(core, orders["hertz"], orders["pace"])
        process = Process(machine, orders, [os.fsencode(word) for word in sys.argv[2:]], log)
        process.run()
    except Exited as ending:
        status = ending.status
        core.stop_timing()
        report["cycles"], report["instructions"] = core.totals()
        report["slept"], report["clock_uses"] = machine.slept_while_timed / 1e9, machine.clock_uses
        report["kernel_cycles"] = process.kernel_cycles
        report["peak_memory"] = machine.memory.peak()
        report["blocks"] = process.profile() if orders["profiling"] else []
    except Killed as ending:
        killer = ending.number
        report["trace"] = process.trace()
    except Unserved as reason:
        report["unserved"] = str(reason)
    except Exception as error:  # the lab's fault, which must not be blamed on the program
        report["unserved"] = f"met a fault in the 604e model ({error!r})"
    if "unserved" in report:
        log.remove_claimed()
    log.save()
    with open(f"{folder}/report", "wb") as file:
        marshal.dump(report, file)
    if killer:
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(killer, signal.SIG_DFL)
        signal.raise_signal(killer)
    os._exit(status)
