"""Small phrases that the tools' results share."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, such as "1 line" or "1,200 lines"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
