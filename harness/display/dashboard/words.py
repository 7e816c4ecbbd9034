"""Small turns of phrase that the report's forms share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def when(moment: object) -> str:
    """From ISO 8601 in UTC, or from anything that prints as it."""
    return f"{str(moment)[:16].replace('T', ' ')} UTC"


def day(moment: object) -> str:
    return str(moment)[:10]
