"""The parts that must be quick. Cython compiles them into one extension, in the order of `PARTS`."""

NAME = "powerpc_core"
PARTS = ["state", "caches", "floating", "execute", "pipeline", "memo", "calls", "machine", "translating"]
