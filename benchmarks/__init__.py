"""The bundled benchmarks."""
