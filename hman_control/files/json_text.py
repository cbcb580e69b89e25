"""JSON that a person can skim, where indenting every number would take thousands of lines."""

from collections.abc import Mapping

from msgspec.json import encode


def key_per_line(record: Mapping[str, object]) -> bytes:
    """Return an object with a line for each of its keys."""
    lines = (b"  %s: %s" % (encode(key), encode(value)) for key, value in record.items())
    return b"{\n" + b",\n".join(lines) + b"\n}\n"
