"""The time of one load, by the size of the data."""
