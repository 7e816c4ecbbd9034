"""The files that have been shipped to a machine, named by their content, so that each travels once."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from shlex import quote

from retrobench.harness.errors import Unreachable
from retrobench.targets.unix.ssh import scripts
from retrobench.targets.unix.ssh.link import LinkLost, SshLink
from retrobench.targets.unix.ssh.shell import Shell

BATCH = 200  # names in one command: AIX 4.3 allows 24 KB of arguments
MIRROR = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))

Sum = tuple[int, int]  # the CRC and the length


def stored(content: bytes) -> str:
    """Its path in the private folder."""
    return f"files/{hashlib.sha256(content).hexdigest()[:32]}"


def cksum(data: bytes) -> Sum:
    """What `cksum` prints. zlib's CRC has the same polynomial, with the bits in the other order."""
    length = len(data).to_bytes((len(data).bit_length() + 7) // 8, "little")
    mirrored = zlib.crc32((data + length).translate(MIRROR), 0xFFFFFFFF)
    return int(f"{mirrored:032b}"[::-1], 2), len(data)


def read_sum(line: str) -> Sum | None:
    """From a line of `cksum`, even one that prints the CRC as a signed number."""
    found = re.match(r"\s*(-?\d+)\s+(\d+)", line)
    return (int(found[1]) % 2**32, int(found[2])) if found else None


class RemoteStore:
    def __init__(self, link: SshLink, shell: Shell, folder: str, session: str) -> None:
        self.name = link.hops[-1].label
        self.folder = folder
        self._session = session
        self._link = link
        self._shell = shell
        self._checked: set[str] = set()  # checked in this session

    def ship(self, contents: Iterable[bytes]) -> None:
        """Make sure that each is on the machine, undamaged, at `stored(content)`."""
        by_path = {stored(data): data for data in contents}
        wanted = {path: data for path, data in by_path.items() if path not in self._checked}
        found = self._sums(list(wanted))
        for path, data in wanted.items():
            expected = cksum(data)
            if found.get(path) != expected and self._upload(path, data) != expected:
                raise LinkLost(f"{self.name}: a file arrived damaged. Check the machine's disk and memory.")
            self._checked.add(path)

    def write(self, commands: Iterable[str]) -> None:
        """Run commands that fail only if the disk does."""
        reply = self._shell.run_short(" &&\n".join(commands))
        if reply.status:
            raise self.no_room(reply.complaint)

    def no_room(self, complaint: str) -> Unreachable:
        self._shell.run_short("kept=0")  # give all the room back when the session ends
        return Unreachable(
            f"{self.name}: the disk is full, or over a limit, at {self.folder}: {complaint}\n"
            "Make room there, or set work_dir to a larger file system."
        )

    def _sums(self, paths: list[str]) -> dict[str, Sum | None]:
        """The checksums of those that are there. Each is also marked as used today."""
        batches = (" ".join(paths[at : at + BATCH]) for at in range(0, len(paths), BATCH))
        replies = (self._shell.run_short(f"sums {batch}") for batch in batches)
        lines = (line for reply in replies for line in reply.text.splitlines())
        return {line.split()[-1]: read_sum(line) for line in lines}

    def _upload(self, path: str, data: bytes) -> Sum | None:
        """Each file gets its own shell, since only the end of its input tells cat where the file ends."""
        mark = f"{self.folder}/run/{self._session}"
        script = scripts.RECEIVE.format(path=quote(f"{self.folder}/{path}"), mark=quote(mark))
        shell = Shell(self._link, self._session)
        reply = shell.feed(script, data)
        # Dropbear 2022.83 closes a channel that is opened while an earlier one's shell is exiting.
        shell.hang_up(wait=self._link.hops[-1].silence_limit)
        if reply.status:
            raise self.no_room(reply.complaint)
        return read_sum(reply.text)
