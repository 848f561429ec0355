"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that a name cannot command a terminal or fake a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def counted(count: int, noun: str) -> str:
    """Such as "1 picture" and "1,200 pictures"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
