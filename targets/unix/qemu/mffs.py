"""Gets round a fault in qemu-ppc 7.1 to 8.0, under which glibc's `sin` and its kin die of SIGILL.

Run as: python mffs.py COUNT WORD... PROGRAM ARGUMENT...    where the COUNT words are QEMU's command.
glibc uses later forms of `mffs`, which a real 604e takes for plain `mffs` and those QEMUs refuse. If the
program has any, QEMU is given a copy in which they are plain.
"""

import os
import re
import signal
import struct
import sys

FAULTY = re.compile(r"qemu-ppc (7\.[12]|8\.0)\.")
LATER_FORM = re.compile(rb"(?=[\xfc-\xff][^\x00\x20\x40\x60\x80\xa0\xc0\xe0].\x8e)", re.DOTALL)
OPCODES, MFFS, RESULT = 0xFC0007FF, 0xFC00048E, 0x03E00000
CODE = 4  # a section's flag


def with_plain_mffs(program: bytes) -> bytes:
    copy = bytearray(program)
    table, count = struct.unpack_from(">32xI12xH", program)
    for _, _, flags, _, start, size in struct.iter_unpack(">6I16x", program[table : table + 40 * count]):
        for found in LATER_FORM.finditer(program, start, start + size) if flags & CODE else ():
            (word,) = struct.unpack_from(">I", program, found.start())
            if found.start() % 4 == 0 and word & OPCODES == MFFS:
                struct.pack_into(">I", copy, found.start(), MFFS | word & RESULT)
    return bytes(copy)


def main() -> None:
    count = int(sys.argv[1])
    qemu, (path, *arguments) = sys.argv[2 : 2 + count], sys.argv[2 + count :]
    try:
        with open(path, "rb") as file:
            program = file.read()
        copy = with_plain_mffs(program)
    except (OSError, struct.error):  # QEMU will say what is wrong with it
        program = copy = b""
    if copy != program:
        held = os.memfd_create("program", 0)
        os.write(held, copy)
        qemu, path = [*qemu, "-0", path], f"/proc/self/fd/{held}"
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:  # as it was before Python added to it
        settings = [entry.partition(b"=") for entry in file.read().split(b"\0")[:-1]]
    os.execve(qemu[0], [*qemu, path, *arguments], {name: value for name, _, value in settings})


if __name__ == "__main__":
    main()
