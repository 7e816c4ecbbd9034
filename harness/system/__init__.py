"""Files, processes, locks, git and the build cache: what every other layer needs from this machine."""
