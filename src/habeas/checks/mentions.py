"""Counts how often a file or a page holds a text."""

import re
from collections.abc import Iterable
from itertools import chain

# Room for the two characters beside a match.
_EDGE = 8


def mentions(content: Iterable[bytes], text: str, task: str | None) -> int:
    """Line ends do not matter. A number is matched whole, and so is the task's id: T-170 says nothing of T-17."""
    opens, closes = (bool(task and test(task)) for test in (text.startswith, text.endswith))
    needle = text.encode().replace(b"\r\n", b"\n")
    carried, found = b"\n" * _EDGE, 0
    for chunk in chain(content, [b"\n" * _EDGE]):
        window = (carried + chunk).replace(b"\r\n", b"\n")
        at = window.find(needle, _EDGE, -_EDGE)
        while at >= 0:
            end = at + len(needle)
            before, after = (
                side.decode(errors="ignore") for side in (window[at - _EDGE : at], window[end : end + _EDGE])
            )
            if opens and str(task).isdigit():
                # A bare number may be written with a label, as in T-17.
                before = re.sub(r"(?<=[A-Za-z])-\Z", " ", before)
            found += not (_runs_on(text[0], before[::-1], opens) or _runs_on(text[-1], after, closes))
            at = window.find(needle, at + 1, -_EDGE)
        carried = window[-len(needle) - 2 * _EDGE + 1 :]
    return found


def _runs_on(edge: str, beside: str, is_id: bool) -> bool:
    if edge.isdigit() and re.match(r"\.?\d" if is_id else r"\d", beside):
        return True
    # Japanese sets no space round a word: an id in Latin letters ends where they do, and another at a particle.
    word = r"(?a:-?\w)" if edge.isascii() else r"-?[^\W\u3040-\u309f]"
    return is_id and bool(re.match(word, beside))
