"""The terminal's side of a guided procedure."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hman_control.commissioning.dialogue import Question

LONGEST_ANSWER = 1000


def tell(text: str) -> None:
    """Show an instruction or a finding."""
    print(text, file=sys.stderr, flush=True)


def answer(question: "Question") -> str | None:
    """Return the line that is typed in reply, or None at the end of input."""
    print(f"\n{question.text} ", end="", file=sys.stderr, flush=True)
    if not (sys.stdin and sys.stdin.isatty()):
        print(file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline(LONGEST_ANSWER) if sys.stdin else b""
    return line.decode(errors="replace") or None
