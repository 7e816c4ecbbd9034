"""Building C programs, here or on the target."""
