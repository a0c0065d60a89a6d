"""Which encoding a user's text file has."""

import chardet

EXAMINED = 1 << 24  # bytes
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def encoding_of(start: bytes) -> str:
    """That of a file with this start. UTF-8, unless the start shows another."""
    found = chardet.detect(start, max_bytes=EXAMINED, include_encodings=ENCODINGS)["encoding"]
    return found if found and found != "ascii" else "utf-8"
