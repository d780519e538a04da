"""Parses numbers in the formats of many locales.

There are two contracts. `parse_number` is strict: it returns one value or raises, and converts extracted
fields. `parse_number_candidates` returns every possible value, and checks a value against its source text.
"""

import re
from decimal import Decimal
from itertools import islice

from trailhound.text.currencies import (
    CURRENCY_PATTERN,
    DECIMAL_COMMA_CURRENCY_PATTERN,
    DECIMAL_POINT_CODES,
    DECIMAL_POINT_CURRENCY_PATTERN,
    DECIMAL_POINT_SYMBOLS,
    LOW_VALUE_CURRENCY_PATTERN,
    SYMBOL_PATTERN,
    THOUSANDS_CURRENCY_PATTERN,
)

LEADING_GROUP_PATTERN = r"[1-9]\d{0,2}"
"""Matches the digits before the first group separator."""
_NO_INTEGER_PART = r"(?<![\w.])(?=\.\d)"
_FRACTION = r"[.,]\d+"
_GROUP_SEPARATOR = r"[.,'’ ]"


def _make_thousands_pattern(separator: str) -> str:
    """Return the pattern of an integer in groups of three digits, joined by the pattern `separator`."""
    return rf"{LEADING_GROUP_PATTERN}(?:{separator}\d{{3}})+"


NUMBER_REGEX = re.compile(
    rf"(?:\d+|{_NO_INTEGER_PART})(?:[.,'’]\d+| \d{{3}}(?!\d))*(?:[eE][-+]?\d{{1,2}}(?!\w))?"
)
"""Matches one unsigned number in raw text, with its separators and exponent."""
NUMBER_TOKEN_PATTERN = "|".join(
    [
        *(rf"{_make_thousands_pattern(separator)}(?!\d)(?:{_FRACTION})?" for separator in "' "),
        rf"\d+(?:{_FRACTION})*",
        rf"{_NO_INTEGER_PART}\.\d+",
    ]
)
"""Matches one unsigned number in normalized text."""

_MAX_NUMBER_LENGTH = 40
_MINUS_PREFIX = re.compile(r"(?:^|[\s(:])[-−–](?:[^\w\s]{1,3} ?)?$")
MULTIPLIERS = {
    word: Decimal(10) ** exponent
    for exponent, words in {
        3: "k thousand tausend tsd mille 千 천 тыс",
        4: "万 萬 만",
        5: "lakh lakhs",
        6: "m mn million millions millionen mio millones milioni milhões miljoen млн",
        7: "crore crores",
        8: "億 亿 억",
        9: "b bn billion milliard milliards milliarden mrd млрд",
        12: "trillion 兆",
    }.items()
    for word in words.split()
}
_MULTIPLIER_WORD = "|".join(word for word in MULTIPLIERS if len(word) > 1)
_MULTIPLIER_CHARACTERS = "".join(word for word in MULTIPLIERS if len(word) == 1 and not word.isascii())
_MULTIPLIER_SUFFIX = re.compile(
    rf"(?-i:[kKMB])\b|\s?[{_MULTIPLIER_CHARACTERS}½¼¾]"
    rf"|\s?(?:{_MULTIPLIER_WORD}|mill?|ml[nd]|(?:m|b|tr)il[lhj]?i?[oóõãa]\w+|thousands|tys)\b",
    re.IGNORECASE,
)
# These suffixes are multipliers only after a currency symbol: `5m` is a length and `2700 K` a temperature.
_ABBREVIATED_AMOUNT = re.compile(rf"{SYMBOL_PATTERN} ?[\d.,]+ ?[kmb]\b(?!/)", re.IGNORECASE)
_INTEGER_PART = re.compile(rf"{LEADING_GROUP_PATTERN}(?:({_GROUP_SEPARATOR})(?:\d{{2,3}}\1)*\d{{3}})?|\d+|")
_DECIMAL_POINT_LANGUAGES = re.compile(r"(?!en-za)(en|ja|zh|ko|th|he|hi|ms|fil|ga|mt|es-mx|es-us|de-ch)\b")
_DECIMAL_COMMA_LANGUAGES = re.compile(
    r"(de|fr|it|pt|nl|pl|ru|uk|cs|sk|sv|da|nb|nn|no|fi|tr|el|hu|ro|bg|hr|sl|sr|lt|lv|et|id|vi|ca|es-es|es-ar)\b"
)
# `R$` is excluded: the Brazilian real has a decimal comma.
_DECIMAL_POINT_AMOUNT = re.compile(
    rf"(?:[{''.join(DECIMAL_POINT_SYMBOLS)}](?<!R\$)|{'|'.join(DECIMAL_POINT_CODES)}) ?[\d,]+(?![\d.])"
)
_AMBIGUOUS_NUMBER = re.compile(rf"{LEADING_GROUP_PATTERN}([.,])\d{{3}}")
_ASCII_SEPARATORS = str.maketrans("٫٬，．", ".,,.")
_MINOR_UNIT = re.compile(r"[¢￠]|\d ?(?i:cents?|pence|centimes?)\b|(?<![\w.,])\d\d?[pc]\b")
_COMMA_FRACTION = re.compile(r"(?<![\w.,)]),(?=\d)")
_STRAY_SEPARATORS = re.compile(r"(?:\.\.|,\.|(?<!\w)\.,|,,|…)\d")
_AMOUNT_WITH_SPACED_CENTS = re.compile(
    rf"({CURRENCY_PATTERN} ?)?(\d[\d.,]*?) ?([.,]) ?(\d\d)(?(1)| ?{CURRENCY_PATTERN})"
)
_AMOUNT_WITH_INFIX_EURO = re.compile(r"(\d+|\d{1,3}(?:[. ]\d{3})+) ?€ ?(\d\d)")

_DECIMAL_POINT_NUMBER = re.compile(
    rf"(\d*|{_make_thousands_pattern(r"[,' ]")}|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d+)?"
)
_DECIMAL_COMMA_NUMBER = re.compile(rf"(\d+|{_make_thousands_pattern(r"[.' ]")})(,\d+)?")

_NUMBER_NAMES = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: Decimal(number) for number, word in enumerate(_NUMBER_NAMES.split())}


def get_decimal_mark(language: str) -> str | None:
    """Return the decimal mark of the tag `language`, or None if it is unknown or its pages use both."""
    language = language.lower().replace("_", "-")
    if _DECIMAL_POINT_LANGUAGES.match(language):
        return "."
    return "," if _DECIMAL_COMMA_LANGUAGES.match(language) else None


def parse_number(text: str, decimal: str | None = None) -> int | float:
    """Parse the only number in `text`. `decimal` is the decimal mark, which disambiguates `1,299`.

    Raises ValueError if `text` has no number or several, or if the number is ambiguous or has a multiplier.
    """
    if _STRAY_SEPARATORS.search(text):
        raise ValueError(f"the number in text {text!r} follows several separators")
    text = _normalize_fraction(text, decimal)
    matches = list(islice(NUMBER_REGEX.finditer(text), 2))
    if len(matches) != 1:
        raise ValueError(f"text {text!r} has {'several numbers' if matches else 'no number'}")
    (match,) = matches
    if len(match[0]) > _MAX_NUMBER_LENGTH:
        raise ValueError(f"the number in text {text!r} is longer than {_MAX_NUMBER_LENGTH} characters")
    if _MULTIPLIER_SUFFIX.match(text, match.end()) or _ABBREVIATED_AMOUNT.search(text):
        raise ValueError(f"the number in text {text!r} has a multiplier")
    if _MINOR_UNIT.search(text):
        raise ValueError(f"the amount in text {text!r} is in a minor currency unit")
    mantissa, _, exponent = match[0].lower().partition("e")
    if ambiguous := _AMBIGUOUS_NUMBER.fullmatch(mantissa):
        decimal = _resolve_decimal_mark(text, ambiguous[1], decimal)
    integer_part, fraction = _split_at_decimal_mark(mantissa, decimal)
    if not _INTEGER_PART.fullmatch(integer_part):
        raise ValueError(f"the number in text {text!r} has invalid digit grouping")
    digits = strip_non_digits(integer_part)
    number = float(f"{digits}.{fraction}e{exponent or 0}") if fraction or exponent else int(digits)
    return -number if _MINUS_PREFIX.search(text[: match.start()][-8:]) else number


def _normalize_fraction(text: str, decimal: str | None) -> str:
    """Rewrite `,45`, `$8. 94` and `35€99` as ordinary numbers, with ASCII digits.

    Raises ValueError for a leading comma that neither `decimal` nor a euro sign marks as a decimal mark.
    """
    if not text.isascii():
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text).translate(_ASCII_SEPARATORS)
    if amount := _AMOUNT_WITH_INFIX_EURO.fullmatch(text):
        return f"{amount[1]},{amount[2]}"
    if amount := _AMOUNT_WITH_SPACED_CENTS.fullmatch(text):
        is_list = amount[3] == "," and _DECIMAL_POINT_AMOUNT.match(text)
        return text if is_list else "".join(amount.groups()[1:])
    if _COMMA_FRACTION.search(text) and not (decimal == "," or "€" in text):
        raise ValueError(f"the number in text {text!r} starts with a comma")
    return _COMMA_FRACTION.sub("0,", text)


def _resolve_decimal_mark(text: str, separator: str, decimal: str | None) -> str | None:
    """Return the decimal mark of `text`, whose number has one `separator` before three digits.

    The currency decides if `decimal` is None. A currency whose prices are in thousands always decides.
    """
    other_mark = "," if separator == "." else "."
    if _has_currency(text, THOUSANDS_CURRENCY_PATTERN):
        return other_mark
    if decimal is not None:
        return decimal
    is_group_separator = (
        _has_currency(text, DECIMAL_COMMA_CURRENCY_PATTERN)
        if separator == "."
        else _DECIMAL_POINT_AMOUNT.search(text) or _has_currency(text, DECIMAL_POINT_CURRENCY_PATTERN)
    )
    has_dash_for_cents = re.search(rf"\d[{other_mark}][-–—]", text)
    if is_group_separator or has_dash_for_cents or _has_currency(text, LOW_VALUE_CURRENCY_PATTERN):
        return other_mark
    return None


def _has_currency(text: str, currency_pattern: str) -> bool:
    """Return whether a currency that matches `currency_pattern` is next to a digit in `text`."""
    return re.search(rf"{currency_pattern}\.? ?\d|\d ?{currency_pattern}", text) is not None


def _split_at_decimal_mark(mantissa: str, decimal: str | None) -> tuple[str, str]:
    """Return the integer part, with its group separators, and the fraction."""
    separators = re.findall(r"\D", mantissa)
    if not separators or separators[-1] not in ".," or separators.count(separators[-1]) > 1:
        return mantissa, ""
    integer_part, _, fraction = mantissa.rpartition(separators[-1])
    if len(separators) == 1 and _INTEGER_PART.fullmatch(mantissa):
        if decimal is None:
            raise ValueError(f"the number {mantissa!r} is ambiguous; set `decimal` to its decimal mark")
        if decimal != separators[0]:
            return mantissa, ""
    return integer_part, fraction


def parse_number_candidates(token: str) -> frozenset[Decimal]:
    """Return every possible value of `token`: two for `1,299`, one for `1.299,00`, none for `3.45.1`."""
    candidates = set()
    if _DECIMAL_POINT_NUMBER.fullmatch(token):
        candidates.add(Decimal(re.sub(r"[,' ]", "", token)))
    if _DECIMAL_COMMA_NUMBER.fullmatch(token):
        candidates.add(Decimal(re.sub(r"[.' ]", "", token).replace(",", ".")))
    return frozenset(candidates)


def strip_non_digits(text: str) -> str:
    return re.sub(r"\D", "", text)
