"""Reading a lab: lab.toml, each bench.toml, parameters and installed plugins."""
