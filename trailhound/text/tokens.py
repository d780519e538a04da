"""Normalizes text and splits it into words, numbers and symbols for comparison."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from trailhound.text.currencies import (
    DECIMAL_POINT_SYMBOLS,
    LOWERCASE_CURRENCY_PATTERN,
    SYMBOL_PATTERN,
    SYMBOLS_BY_ALIAS,
)
from trailhound.text.numbers import LEADING_GROUP_PATTERN, NUMBER_TOKEN_PATTERN, parse_number_candidates

_PUNCTUATION_TO_ASCII = str.maketrans(
    {**dict.fromkeys("‘’‚ʼ`", "'"), **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("‐‑‒–—−", "-")}
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")
    | {"٫": ".", "٬": ","}
)
_SYMBOLS_BY_WORD = SYMBOLS_BY_ALIAS | {"percent": "%"}
# These scripts do not separate words with spaces, so each character is a token.
_UNSPACED_SCRIPTS = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"[{_UNSPACED_SCRIPTS}]|[^\W\d_{_UNSPACED_SCRIPTS}]+"
_TOKEN = re.compile(
    rf"(?P<minus>(?<![^\s(:=|])-(?={SYMBOL_PATTERN}?\d))|(?P<number>{NUMBER_TOKEN_PATTERN})|{_WORD}|\S"
)
_SUPERSCRIPT_CENTS = re.compile(rf"{SYMBOL_PATTERN} ?[\d,]+\^\d\d(?!\d)|\d\^\d\d ?{SYMBOL_PATTERN}")
_CURRENCY_BEFORE = re.compile(rf"{SYMBOL_PATTERN} ?$")
_CURRENCY_AFTER = re.compile(rf" ?{LOWERCASE_CURRENCY_PATTERN}")
_COMMA_THOUSANDS = re.compile(rf"{LEADING_GROUP_PATTERN},\d{{3}}")


class Token(NamedTuple):
    """A word, number or symbol."""

    text: str
    numbers: frozenset[Decimal] = frozenset()
    """The possible values of a number. Empty for any other token."""


MINUS_TOKEN = Token("minus sign")
"""The sign of a negative number, as opposed to a hyphen."""


@lru_cache(maxsize=1024)
def normalize_text(text: str) -> str:
    """Normalize the case, Unicode form, punctuation, digits and spaces of `text`. Newlines are kept."""
    # A superscript digit is a footnote or an exponent. Without `^`, NFKC would append it to the number.
    text = re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹¼-¾])", "^", text)
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION_TO_ASCII).casefold()
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    text = _SUPERSCRIPT_CENTS.sub(lambda price: price[0].replace("^", "."), text)
    return re.sub(r"[^\S\n]+", " ", text).strip()


def split_words(text: str) -> list[str]:
    """Split `text` into normalized words and digit runs. Identifiers such as `inStock` are split too."""
    return re.findall(rf"\d+|{_WORD}", normalize_text(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))


@lru_cache(maxsize=1024)
def tokenize(normalized_text: str, *, split_numbers: bool = False) -> tuple[Token, ...]:
    """Return the tokens of `normalized_text`.

    With `split_numbers`, `15 128` and `1,2,3` are separate numbers unless a currency is adjacent.
    """
    return tuple(_iter_tokens(normalized_text, split_numbers))


def _iter_tokens(text: str, split_numbers: bool) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        token, prefix = match[0], text[max(0, match.start() - 2) : match.start()]
        if match["minus"]:
            yield MINUS_TOKEN
        elif not match["number"]:
            yield Token(_SYMBOLS_BY_WORD.get(token, token))
        elif prefix.endswith(DECIMAL_POINT_SYMBOLS) and _COMMA_THOUSANDS.fullmatch(token):
            yield Token(token, frozenset({max(parse_number_candidates(token))}))
        elif split_numbers and not (
            _CURRENCY_BEFORE.search(prefix) or _CURRENCY_AFTER.match(text, match.end())
        ):
            parts = token.split() if parse_number_candidates(token) else token.split(",")
            yield from (Token(part, parse_number_candidates(part)) for part in parts)
        else:
            yield Token(token, parse_number_candidates(token))
