"""Takes secrets out of what habeas stores or reports."""

import binascii
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

import msgspec

# A shorter value, such as "1" or "on", would mask half of any text.
SHORTEST = 4
# Messages quote excerpts, which can cut a key in two. So any stretch of twice this many characters from a
# key-like part of a secret is masked too. Every such stretch holds one whole block, which is what is searched for.
_BLOCK = 5
_CUT = "…".encode()
# A URL's user name of this length is taken for a token. A shorter one is a person's, and is in every path of theirs.
_TOKEN_LENGTH = 16


class Masker:
    def __init__(self) -> None:
        self._forms: dict[bytes, str] = {}
        self._keys: dict[bytes, str] = {}
        self._plain: set[str] = set()
        # Every span holds one of these. Most data has none, which is quicker to learn than where they are.
        self._signs: frozenset[bytes] = frozenset()

    @property
    def longest(self) -> int:
        return max(map(len, self._forms), default=0)

    def add(self, name: str, value: str, plain: bool = False) -> None:
        """A `plain` value is masked too, but `finds` passes over it.

        No form holds a newline, so a stream can be masked line by line.
        """
        if plain:
            self._plain.add(name)
        parts = {value.strip(), *map(str.strip, value.split("\n")), *logins(value)}
        # An excerpt has single spaces for any white space.
        for secret in parts | {" ".join(part.split()) for part in parts}:
            if len(secret) >= SHORTEST:
                forms, keys = [form for form in spellings(secret) if b"\n" not in form], _key_like(_encode(secret))
                self._forms |= dict.fromkeys(forms, name)
                self._keys |= dict.fromkeys(keys, name)
                self._signs = self._signs.union(forms, (key[at : at + _BLOCK] for key in keys for at in _offsets(key)))

    def mask(self, data: bytes) -> bytes:
        if not any(map(data.__contains__, self._signs)):
            return data
        pieces, position = [], 0
        for start, end, name in sorted(self._spans(data), key=lambda span: (span[0], -span[1])):
            if start >= position:
                pieces += [data[position:start], _label(name)]
            position = max(position, end)
        return b"".join([*pieces, data[position:]])

    def finds(self, data: bytes) -> str | None:
        """The name of a secret that the data holds. A short likeness is worth masking, but not refusing a message."""
        spans = (span for span in self._spans(data) if span[2] not in self._plain)
        return next((name for at, end, name in spans if end - at >= _TOKEN_LENGTH or data[at:end] in self._forms), None)

    def text(self, text: str) -> str:
        """Also makes the text valid Unicode, which a file name or an argument need not be."""
        if not self._signs and text.isascii():
            return text
        *cut, last = self.mask(_encode(text)).split(_CUT)
        return _CUT.join([*map(self._mask_end, cut), last]).decode(errors="replace")

    def _mask_end(self, excerpt: bytes) -> bytes:
        """An excerpt may end inside a secret, with too little of it left to be known elsewhere."""
        for form, name in self._forms.items():
            at = excerpt.find(form[:SHORTEST], max(0, len(excerpt) - len(form)))
            while at >= 0:
                if form.startswith(excerpt[at:]):
                    return excerpt[:at] + _label(name)
                at = excerpt.find(form[:SHORTEST], at + 1)
        return excerpt

    def _spans(self, data: bytes) -> Iterator[tuple[int, int, str]]:
        for form, name in self._forms.items():
            at = data.find(form)
            while at >= 0:
                yield at, at + len(form), name
                at = data.find(form, at + len(form))
        for key, name in self._keys.items():
            for offset in _offsets(key):
                for start, end in _stretches(data, key, offset):
                    yield start, end, name


def logins(text: str) -> Iterator[str]:
    """The passwords and tokens that the URLs in a text carry before their `@`."""
    for user, password in re.findall(r"://([^/@:\s]*)(?::([^/\s]*))?@", text) if "@" in text else ():
        for secret in (password, user) if len(user) >= _TOKEN_LENGTH else (password,):
            yield from (secret, unquote(secret))


def _key_like(secret: bytes) -> list[bytes]:
    """Its long parts, less the names and dates that stand beside a key in a URL, and in honest text too."""
    parts = re.findall(rb"[^\s/:.@,&?\x80-\xff]{12,}", secret)
    return [part for part in parts if not re.fullmatch(rb"[a-z]+([-_][a-z]+)+|\d{4}-\d\d-\d\dT?\d*", part)]


def _offsets(key: bytes) -> range:
    return range(0, len(key) - _BLOCK + 1, _BLOCK)


def _label(name: str) -> bytes:
    return b"[masked %s]" % _encode(name)


def _stretches(data: bytes, key: bytes, offset: int) -> Iterator[tuple[int, int]]:
    block = key[offset : offset + _BLOCK]
    at = data.find(block)
    while at >= 0:
        shift, start, end = at - offset, at, at + _BLOCK
        if shift >= 0 and data.startswith(key, shift):
            start, end = shift, shift + len(key)
        while start > max(shift, 0) and data[start - 1] == key[start - 1 - shift]:
            start -= 1
        while end < min(shift + len(key), len(data)) and data[end] == key[end - shift]:
            end += 1
        if end - start >= 2 * _BLOCK:
            yield start, end
        at = data.find(block, end)


def _encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def spellings(secret: str) -> Iterator[bytes]:
    """As it is, in JSON, in a URL, as Python and shells quote it, and at each alignment in base64."""
    raw = _encode(secret)
    yield from (raw, quote(raw).encode(), quote(raw, safe="").encode(), quote_plus(raw).encode())
    in_json = msgspec.json.encode(raw.decode(errors="replace"))[1:-1]
    yield from (in_json, in_json.replace(b"/", b"\\/"))
    yield from (_encode(repr(secret)[1:-1]), raw.replace(b"'", b"'\\''"), raw.replace(b"'", b"'\"'\"'"))
    yield b"".join(b"\\%c" % byte if byte in b'"$`\\' else b"%c" % byte for byte in raw)
    if not secret.isascii():
        import json

        yield json.dumps(secret)[1:-1].encode()
    for skipped in range(3):
        whole_groups = raw[skipped:][: (len(raw) - skipped) // 3 * 3]
        if len(whole_groups) >= 6:
            yield binascii.b2a_base64(whole_groups, newline=False)
