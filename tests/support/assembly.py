"""Assembling a source given as text, with our assembler and with lwasm."""

import subprocess
from pathlib import Path

from retrobench.targets.m6809.assembler import assemble
from tests.support.tools import need


def assemble_text(source, **options):
    data = source if isinstance(source, bytes) else source.encode()
    return assemble(Path("main.asm"), generated={"main.asm": data}, **options)


def lwasm(source, folder, kind="decb"):
    """lwasm's output, or None if it refuses the source."""
    (folder / "main.asm").write_text(source)
    argv = [need("lwasm"), "--6809", f"--format={kind}", "--output=main.bin", "main.asm"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, timeout=120)
    return None if done.returncode else (folder / "main.bin").read_bytes()
