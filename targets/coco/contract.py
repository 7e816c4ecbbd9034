"""The machine that every CoCo target gives a job."""

AGENT = range(0x0E00, 0x1E00)  # below $2600, so that LOADM spares BASIC's program
STACK = range(0x1E00, 0x2000)  # a job starts with S at the top of this, less its return address
RAM = range(0x2000, 0x8000)
ALL_RAM = range(0x2000, 0xFE00)  # for a variant with `ram_kb = 64`
SCREEN = range(0x0400, 0x0600)  # a job may write here too

# E is set because the first interrupt would set it anyway; FIRQ is masked; IRQ counts video fields.
ENTRY_CC = 0xC0
FIELD_LINES = {1: 262, 2: 262, 3: 263}  # in the simulator, by model
ENTRY_PHASE = 1000  # a call starts this many cycles of the normal clock after the field's interrupt

NTSC_HZ = 14_318_180 / 16  # a CoCo's normal clock
PAL_HZ = 14_237_530 / 16

# The names by which the lab calls a program, and finds its input and output.
ROUTINES = ("bench_setup", "bench_run", "bench_finish")
PLACES = ("bench_input", "bench_input_size", "bench_output", "bench_output_size")
ENDS = ("bench_input_end", "bench_output_end")
NAMES = (*ROUTINES, *PLACES, *ENDS, "bench_piece")
