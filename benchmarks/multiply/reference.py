"""Pairs of factors, and their exact products."""

import random
import struct
from itertools import product

from retrobench import Field, Params, Workload

PAIRS = 1000
EDGES = list(product((-128, -1, 0, 1, 127), (-32768, -256, -1, 0, 1, 255, 256, 32767)))


def prepare(params: Params, variant: str) -> Workload:
    dice = random.Random(str(params["seed"]))
    others = [(dice.getrandbits(8) - 128, dice.getrandbits(16) - 32768) for _ in range(PAIRS - len(EDGES))]
    pairs = EDGES + others
    return Workload(
        input=b"".join(struct.pack(">bh", *pair) for pair in pairs),
        expected=b"".join((byte * word).to_bytes(3, signed=True) for byte, word in pairs),
        layout=[Field("product", "B", (PAIRS, 3))],
        ops=PAIRS,
        defines={"PAIRS": PAIRS},
    )
