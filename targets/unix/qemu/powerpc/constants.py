"""The numbers that the compiled core and the rest share. Cython writes each into the core as a literal."""

# Registers, after r0 to r31. An operand that an instruction lacks is ZERO, and such a result goes NOWHERE.
ZERO, NOWHERE, LR, CTR = 32, 33, 34, 35
CR = 36  # its eight fields
FPR = 44  # f0 to f31
OPERANDS = 76
PC, FPSCR = 76, 77
CARRY, SUMMARY, XER = 78, 79, 80  # two of XER's bits, the second for overflows, and the rest of it
REGISTERS = 82

# The mode of a floating-point action.
SINGLE, SUBTRACTS, NEGATES, ABSOLUTE = 1, 2, 4, 8

# The 604e's units. Either simple integer unit can take an instruction that is decoded as SIMPLE.
SIMPLE, SECOND_SIMPLE, COMPLEX, LOAD_STORE, FLOAT, BRANCH_UNIT, CONDITION_UNIT = range(7)
UNITS = 7

# What else the pipeline needs to know about an instruction.
LOADS, DIVIDES, SERIALISED = 1, 2, 4  # a serialised one starts only when all before it are done

# What is special about a block. The first five describe its last instruction.
CONDITIONAL, INDIRECT, CALLS, RETURNS, ASKS, STARTS_TIMING, STOPS_TIMING = 1, 2, 4, 8, 16, 32, 64
LONGEST_BLOCK = 24  # instructions: their events have to fit in 64 bits

# The columns of a profile. The causes, from DATA_MISS on, add up to CYCLES.
CYCLES, INSTRUCTIONS = 0, 1
DATA_MISS, MEMORY_MISS, FETCH_MISS, WRONG_BRANCH, DIVIDING, OPERAND_WAIT, UNIT_WAIT, NO_WAIT = range(2, 10)
COLUMNS = 10

# Why the core stopped.
NEEDS_BLOCK, ASKED, BAD_ADDRESS, DEADLINE, INTERPRETED_ENOUGH = range(5)
NEVER = 1 << 62  # as a deadline

# Pages. The first three are as in mmap.
READABLE, WRITABLE, EXECUTABLE, MAPPED = 1, 2, 4, 8
PAGE = 4096

# Caches, and the level at which a line was found.
LINE, WAYS, SETS = 32, 4, 256
IN_L1, IN_L2, IN_MEMORY = range(3)
BRANCH_ENTRIES = 512

# A block's events: two bits for the level of each instruction's data, then for that of each line of its code.
FETCH_EVENTS = 2 * LONGEST_BLOCK
WRONG_GUESS_EVENT = 63

# The pipeline's sizes.
WIDTH = 4  # instructions dispatched, and completed, in a cycle
REORDER_ENTRIES, GPR_RENAMES, FPR_RENAMES, STATION_ENTRIES = 16, 12, 8, 2
REFETCH = 2  # the fetch and decode stages

# The emulator's own tables.
BLOCK_SLOTS = 1 << 16
MOST_STEPS = 1 << 18
STEP_SLOTS = 2 * MOST_STEPS
DEEPEST_CALL = 1 << 16  # a profile follows calls this deep

# Bits of the floating-point status register. Every invalid operation is put down to FP_SOFTWARE.
FP_INEXACT, FP_ZERO_DIVIDE, FP_UNDERFLOW, FP_OVERFLOW, FP_INVALID = (1 << bit for bit in range(25, 30))
FP_SOFTWARE, FP_INVALID_CAUSES = 0x400, 0x01F80700
