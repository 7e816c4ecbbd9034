"""The values and protocols that pass between the harness, drivers and builders."""
