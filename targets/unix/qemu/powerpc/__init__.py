"""A 32-bit PowerPC that runs one Linux program and models its cycles on a 604e.

It runs in a process of its own, which starts in `process.py`. Imports here are relative, so that the
process starts without loading the rest of the lab.
"""
