"""The ways in which a run ends."""

SPAWNS = "starts threads or other programs"


class Exited(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class Killed(Exception):
    """By a signal that the program does not handle."""

    def __init__(self, number: int) -> None:
        self.number = number


class Unserved(Exception):
    """The program needs something that only QEMU has. The message completes "because it ..."."""
