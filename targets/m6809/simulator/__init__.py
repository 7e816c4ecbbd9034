"""A cycle-exact 6809 and 6309, as a plain interpreter that knows no computer.

`decoding` turns the opcode table into the interpreter's. The modules of `COMPILED` run as they stand, but
are meant to be compiled together: `targets/cython_source.py` says what they may use.
"""

from pathlib import Path

_HERE = Path(__file__).parent
_PARTS = "state memory addressing arithmetic flow instructions hitachi interpreter simulator"
COMPILED = [_HERE / f"{name}.py" for name in _PARTS.split()]
TABLES = [_HERE / "decoding.py", _HERE.parent / "opcodes.py"]  # their constants are compiled in
