"""The input, and the right answer."""

import binascii
import random

from retrobench import Field, Params, UsageError, Workload


def prepare(params: Params, variant: str) -> Workload:
    length = params["length"]
    if not isinstance(length, int) or not 1 <= length <= 16000:
        raise UsageError(
            f"length is {length!r}. Choose a whole number from 1 to 16000, so that it fits a CoCo."
        )
    data = random.Random(1).randbytes(length)
    return Workload(
        input=data,
        defines={"LENGTH": length},
        expected=binascii.crc_hqx(data, 0).to_bytes(2),
        layout=[Field("crc", "H")],
        ops=length,
    )
