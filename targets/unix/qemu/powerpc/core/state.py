"""The processor's registers, and its decoded blocks of instructions."""

import cython
from cython import double, uchar, uint, ulonglong

from ..constants import OPERANDS, REGISTERS

Double = cython.union(value=double, bits=ulonglong)
Single = cython.union(value=cython.float, bits=uint)

# One step of an instruction; constants.py says what the fields mean for each kind.
CoreAction = cython.struct(
    kind=uchar,
    d=uchar,
    a=uchar,
    b=uchar,
    c=uchar,
    mode=uchar,
    number=uchar,  # of its instruction in the block
    value=uint,
)

# What an instruction needs of the pipeline.
CoreNeeds = cython.struct(
    unit=uchar,
    latency=uchar,  # cycles from its start until its results can be used
    blocks=uchar,
    traits=uchar,
    reads=uchar[3],
    stored=uchar,  # the register that a store needs only at its end
    writes=uchar[2],
    updates=uchar,  # the base register of a load or store with update
)

# Instructions that always run together. Only the last can be a branch.
Block = cython.struct(
    address=uint,
    end=uint,
    count=uint,
    traits=uint,
    number=uint,  # from 1
    fetched_at=ulonglong,  # how many misses the instruction cache had had when it was last fetched
    runs=ulonglong,  # in the interpreter
    entry=cython.p_void,  # where its translation starts, if it has one
    same_slot=cython.p_void,  # the next block in its slot of the table
    calls=cython.p_void,  # for a profile: the first routine that it has called
    spent=cython.pointer[ulonglong],  # for a profile: COLUMNS figures for each instruction
    needs=cython.pointer[CoreNeeds],
    actions=CoreAction[1],  # as many as it takes
)

RegisterFile = cython.struct(r=uint[REGISTERS], f=Double[OPERANDS])
cpu = cython.declare(RegisterFile)

Guest = cython.struct(
    memory=cython.p_uchar,  # all 4 GiB
    pages=cython.p_uchar,  # READABLE and WRITABLE, for each page
    touched=cython.p_uchar,  # 1 for each page that has been used
    events=ulonglong,  # of the block that is running
    faulted=cython.bint,
)
program = cython.declare(Guest)
