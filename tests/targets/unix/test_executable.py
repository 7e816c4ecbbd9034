import struct
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.targets.unix import executable
from tests.support.tools import need

SOURCE = 'char zeros[5000]; int set[10] = {1}; int puts(const char *); int main(void) { return puts("x"); }'


@pytest.mark.parametrize("cc", ["gcc", "powerpc-linux-gnu-gcc"])
def test_elf_agrees_with_readelf(cc, tmp_path):
    subprocess.run([need(cc), "-xc", "-o", tmp_path / "it", "-"], input=SOURCE, text=True, check=True)
    listing = subprocess.run(
        [need("readelf"), "-SldW", tmp_path / "it"], capture_output=True, text=True
    ).stdout
    rows = [line.partition("] ")[2].split() for line in listing.splitlines() if line.startswith("  [")]
    loaded = [row for row in rows if len(row) == 10 and "A" in row[6]]
    code, data = (sum(int(row[4], 16) for row in loaded if ("X" in row[6]) == kind) for kind in (True, False))
    file = (tmp_path / "it").read_bytes()
    assert executable.sizes(file) == (code, data) and data > 5040
    assert executable.needed_by(file) == ["libc.so.6"]
    assert f"interpreter: {executable.loader_of(file)}]" in listing


def test_xcoff_agrees_with_clangs_objects(tmp_path):
    """No AIX linker is at hand, but an object has the same headers."""
    for target in ("powerpc-ibm-aix", "powerpc64-ibm-aix"):
        argv = [
            need("clang"),
            f"--target={target}",
            "-fintegrated-as",
            "-fcommon",
            "-xc",
            "-c",
            "-o",
            "it.o",
            "-",
        ]
        if subprocess.run(argv, input=SOURCE, text=True, cwd=tmp_path, capture_output=True).returncode:
            assert "64" in target  # older clangs write only the 32-bit kind
            continue
        code, data = executable.sizes((tmp_path / "it.o").read_bytes())
        assert 20 < code < 300 and 5040 <= data < 5200


def test_xcoff_with_a_programs_auxiliary_header():
    sections = [(b".text", 400, 0x20), (b".data", 30, 0x40), (b".bss", 7, 0x80), (b".loader", 999, 0x1000)]
    file = struct.pack(">HH12xHH72x", 0x1DF, len(sections), 72, 0x1002)
    file += b"".join(struct.pack(">8s8xI16xI", *each) for each in sections)
    assert executable.sizes(file) == (400, 37)


@given(
    st.sampled_from([b"", b"\x7fELF\1\2", b"\x7fELF\2\1", b"\x01\xdf", b"\x01\xf7"]),
    st.binary(min_size=70, max_size=200),
)
def test_a_damaged_file_raises_nothing(start, rest):
    code, data = executable.sizes(start + rest)
    assert (code is None) == (data is None)
    assert isinstance(executable.needed_by(start + rest), list)
