"""Building with a project's own Makefile or commands, for any kind of target."""
