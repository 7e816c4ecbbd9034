"""The part of the lab that knows no machine and no benchmark. docs/architecture.md is its map."""
