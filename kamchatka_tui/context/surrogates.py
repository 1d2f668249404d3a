"""Making text valid Unicode. Helper processes need it, so it imports nothing."""


def scrub(text: str) -> str:
    """Join split surrogate pairs and replace lone ones, which UTF-8 cannot carry."""
    try:
        if not text.isascii():
            text.encode()  # This finds a surrogate sooner than a search does.
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
