"""Turns element names and page metadata into the tokens that the model has weights for."""

import re
import string
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trailhound.web.html.elements import Element
from trailhound.web.html.main_content.outline import Signature
from trailhound.web.html.tag_index import iter_elements

type Array = NDArray[Any]

_MAX_NAME_LENGTH = 120
_MAX_WORD_LENGTH = 7
_WORD_MASKS = np.array([256**length - 1 for length in range(_MAX_WORD_LENGTH + 1)], np.int64)
_TAG_MARKER = ord("<")
# NUL marks a tag, because the parser removes it from pages. Any other byte but a letter separates words.
_WORD_BYTES = b"<" + bytes(code if chr(code) in string.ascii_letters else 0 for code in range(1, 256))
_SCHEMA_TYPE = re.compile(r'@type"\s*:[\s[]*"(\w+)')
_MAX_SCHEMA_LENGTH = 4000


class NameTokens:
    """The words of the distinct `signatures` of a page. A tag is a word that starts with `<`.

    Words end at punctuation, digits and case changes. Each is an integer: its first 7 letters in lower case.
    """

    def __init__(self, signatures: list[Signature]) -> None:
        rows: dict[Signature, int] = {}
        self.node_rows = np.array(
            [rows.setdefault(signature, len(rows)) for signature in signatures], np.intp
        )
        """For each of `signatures`, its row among the distinct ones."""
        self.words = _split_words(
            "".join(
                [f" \0{tag} {role} {name} {classes}"[:_MAX_NAME_LENGTH] for tag, classes, name, role in rows]
            )
        )
        self.row_starts = np.flatnonzero(self.words & 0xFF == _TAG_MARKER)
        """The index in `words` of each row's tag, which its other words follow."""
        self.word_counts = np.concatenate([self.row_starts[1:], [len(self.words)]]) - self.row_starts
        self.word_scales = 2 / np.sqrt(self.word_counts + 1)
        """The factor for the weights of each row's words, so that long class lists do not dominate."""
        self.tag_hashes = self.words[self.row_starts] % 1_000_003
        self.style_hashes = np.array(
            [zlib.crc32(f"{row[0]} {row[1]}".encode(errors="replace")) for row in rows]
        )


def encode_word(word: str) -> int:
    """Return the integer that stands for `word` in `NameTokens.words`."""
    return int.from_bytes(word.encode(), "little")


def get_metadata_tokens(tree: Element) -> set[str]:
    """Return the tokens that indicate the page's type: meta tag names and declared types."""
    names = {meta.get(b"property") or meta.get(b"name"): meta for meta in iter_elements(tree, "meta")}
    tokens = {f"meta:{name}" for name in names}
    if "og:type" in names:
        tokens.add(f"og:{names['og:type'].get('content')}")
    for script in iter_elements(tree, "script"):
        if script.get(b"type") == "application/ld+json":
            tokens.update(
                [f"type:{name}" for name in _SCHEMA_TYPE.findall(script.text or "", 0, _MAX_SCHEMA_LENGTH)]
            )
    return tokens


def _split_words(text: str) -> Array:
    """Return the encoded words of `text`, which must not start with one."""
    data = text.encode(errors="replace").translate(_WORD_BYTES) + bytes(8)
    codes = np.frombuffer(data, np.uint8)
    before, after = codes[:-1], codes[1:]
    is_case_change = (before >= ord("a")) & (after < ord("a"))
    starts = np.flatnonzero((after > 0) & (is_case_change | (before == 0))) + 1
    ends = np.flatnonzero((before > 0) & (is_case_change | (after == 0))) + 1
    windows: Array = np.ndarray(len(data) - 7, "<i8", data.lower(), strides=(1,))  # 8 bytes at each offset.
    words: Array = windows[starts] & _WORD_MASKS.take(ends - starts, mode="clip")
    return words
