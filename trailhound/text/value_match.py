"""Checks whether a text states a value, regardless of formatting.

"15,00 $" contains "$15"; "$150" and "$15.99" do not. For a boolean field, see `get_polarities`.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from trailhound.text.currencies import CURRENCY_SYMBOLS
from trailhound.text.date_candidates import iter_date_candidates, iter_time_candidates
from trailhound.text.numbers import MULTIPLIERS, NUMBER_WORDS, strip_non_digits
from trailhound.text.tokens import MINUS_TOKEN, Token, normalize_text, split_words, tokenize

_EMAIL_OR_URL = re.compile(r"\S+@\S+\.\w+|(https?://|www\.)\S+")
_PHONE_NUMBER = re.compile(r"\+?\(?\d[\d ()./-]{5,}\d")
_MIN_PHONE_DIGITS = 7
_DECIMAL_NUMBER = re.compile(r"[\d ]+\.\d+")
_FREE_OF_CHARGE = re.compile(
    r"\b(free|gratis|gratuite?|kostenlos)\b(?![ -](?!plan|tier|forever|of charge|for )\w)"
)
_WEEKDAY_OR_CONNECTOR = re.compile(r"\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b|\b(t|at)\b")
_SIGNIFICANT_SYMBOLS = frozenset(CURRENCY_SYMBOLS + "%+#<>≤≥")
_RATE_SYNONYMS = {"per": "/", "mo": "month", "yr": "year"}
_NEGATION = re.compile(
    r"\b(no|not|non|never|none|without|false|out of|sold out|nein|nicht|keine?|ohne|pas|sans|sin|não)\b"
    r"|n't\b|[✗✘✕❌]|: ?-$"
)
_STOP_WORDS = frozenset({"is", "has", "have", "can", "in", "of", "a", "the", "on", "out", "no", "not"})
_STEM_LENGTH = 5


def contains_value(text: str, value: str | float) -> bool:
    """Return whether `text` states `value`: a number, email, URL, phone number, date, time or phrase."""
    text = normalize_text(text)
    if not isinstance(value, str):
        return Decimal(str(value)) in set(_iter_numbers(text))
    value = " ".join(normalize_text(value).split())
    if _EMAIL_OR_URL.fullmatch(value):
        return _contains_email_or_url(text, value)
    if _contains_tokens(text, value):
        return True
    if not re.search(r"\d", value):
        return False
    return _contains_phone_number(text, value) or _contains_datetime(text, value)


def parse_amount(text: str) -> Decimal | None:
    """Parse `text` as one unambiguous number with an optional currency. Return None for any other text."""
    tokens = [token for token in tokenize(normalize_text(text)) if token.text not in CURRENCY_SYMBOLS]
    sign = 1
    if tokens[:1] == [MINUS_TOKEN]:
        sign, tokens = -1, tokens[1:]
    match tokens:
        case [token] if len(token.numbers) == 1:
            return sign * min(token.numbers)
    return None


def get_polarities(field_name: str, text: str) -> set[bool]:
    """Return the values that the clauses of `text` give the boolean field `field_name`, such as `in_stock`.

    The set is empty if no clause mentions the field, and has both values if the clauses disagree.
    """
    field_stems = [word[:_STEM_LENGTH] for word in split_words(field_name) if word not in _STOP_WORDS]
    is_field_negated = bool(_NEGATION.search(" ".join(split_words(field_name))))
    polarities = set()
    for clause in re.split(r"[|;,\n]|[.!] ", normalize_text(text)):
        clause_stems = {word[:_STEM_LENGTH] for word in split_words(clause)}
        if field_stems and clause_stems.issuperset(field_stems):
            polarities.add(bool(_NEGATION.search(clause.strip())) == is_field_negated)
    return polarities


def _iter_numbers(text: str) -> Iterator[Decimal]:
    """Yield every number that `text` may state, with its sign and multiplier applied."""
    for split_numbers in (False, True):
        tokens = _move_currencies_before_amounts(tokenize(text, split_numbers=split_numbers))
        for index, token in enumerate(tokens):
            sign = -1 if _is_negative(tokens, index) else 1
            next_text = tokens[index + 1].text if index + 1 < len(tokens) else ""
            multiplier = MULTIPLIERS.get(next_text, 1)
            yield from (sign * number * multiplier for number in token.numbers)
            if len(next_text) == 1 and not _follows_currency(tokens, index):
                yield from (sign * number for number in token.numbers)  # In "5 m", "m" may be a unit.
            if token.text in NUMBER_WORDS:
                yield NUMBER_WORDS[token.text] * multiplier
    if _FREE_OF_CHARGE.search(text):
        yield Decimal(0)


def _is_negative(tokens: Sequence[Token], index: int) -> bool:
    preceding = [token for token in tokens[max(0, index - 2) : index] if token.text not in CURRENCY_SYMBOLS]
    return preceding[-1:] == [MINUS_TOKEN]


def _follows_currency(tokens: Sequence[Token], index: int) -> bool:
    return index > 0 and tokens[index - 1].text in CURRENCY_SYMBOLS


def _contains_email_or_url(text: str, value: str) -> bool:
    text = re.sub(r" ?[\[(](at|dot)[\])] ?", lambda match: "@" if match[1] == "at" else ".", text)
    return bool(re.search(rf"(?<![\w.+-]){re.escape(value.rstrip('/'))}/?(?![\w/]|[.?=&-]\w)", text))


def _contains_tokens(text: str, value: str) -> bool:
    for split_numbers in (False, True):
        text_tokens = tokenize(text, split_numbers=split_numbers)
        value_tokens = tokenize(value, split_numbers=split_numbers)
        if _contains_sequence(text_tokens, value_tokens):
            return True
        if _contains_sequence(_canonicalize_tokens(text_tokens), _canonicalize_tokens(value_tokens)):
            return True
    return False


def _canonicalize_tokens(tokens: Sequence[Token]) -> list[Token]:
    """Drop punctuation and unify rates, so that "15 € per month" and "€15/month" are equal."""
    canonical_tokens = (
        token._replace(text=_RATE_SYNONYMS.get(token.text, token.text))
        for token in _move_currencies_before_amounts(tokens)
    )
    return [
        token
        for token in canonical_tokens
        if token.numbers or token.text[0].isalnum() or token.text in _SIGNIFICANT_SYMBOLS
    ]


def _move_currencies_before_amounts(tokens: Sequence[Token]) -> list[Token]:
    """Return `tokens` with "15 €" reordered to "€ 15". A symbol that precedes a number is not moved."""
    result: list[Token] = []
    for index, token in enumerate(tokens):
        precedes_number = index + 1 < len(tokens) and tokens[index + 1].numbers
        if token.text in CURRENCY_SYMBOLS and result and result[-1].numbers and not precedes_number:
            result.insert(len(result) - 1, token)
        else:
            result.append(token)
    return result


def _contains_sequence(text_tokens: Sequence[Token], value_tokens: Sequence[Token]) -> bool:
    """Return whether `value_tokens` is non-empty and occurs contiguously in `text_tokens`."""
    starts = range(len(text_tokens) - len(value_tokens) + 1) if value_tokens else ()
    return any(
        all(_matches_token(token, text_tokens, start + offset) for offset, token in enumerate(value_tokens))
        and not _is_partial_amount(text_tokens, start, start + len(value_tokens))
        for start in starts
    )


def _is_partial_amount(tokens: Sequence[Token], start: int, end: int) -> bool:
    """Return whether `tokens[start:end]` omits a minus sign or a multiplier, such as the `k` of `$15k`."""
    if tokens[start].numbers and _is_negative(tokens, start):
        return True
    ends_with_amount = bool(tokens[end - 1].numbers) and _follows_currency(tokens, end - 1)
    return ends_with_amount and end < len(tokens) and tokens[end].text in MULTIPLIERS


def _matches_token(expected: Token, tokens: Sequence[Token], index: int) -> bool:
    actual = tokens[index]
    if expected.text == actual.text:
        return True
    common_numbers = expected.numbers & actual.numbers
    # 3.10 and 3.1 are equal as prices, but not as versions.
    return bool(common_numbers) and (
        _follows_currency(tokens, index)
        or any(number == number.to_integral_value() for number in common_numbers)
        or strip_non_digits(expected.text) == strip_non_digits(actual.text)
    )


def _contains_phone_number(text: str, value: str) -> bool:
    digits = strip_non_digits(value)
    if (
        not _PHONE_NUMBER.fullmatch(value)
        or len(digits) < _MIN_PHONE_DIGITS
        or _DECIMAL_NUMBER.fullmatch(value)
    ):
        return False
    return any(
        digits in (strip_non_digits(candidate), strip_non_digits(candidate.replace("(0)", "")))
        for candidate in _PHONE_NUMBER.findall(text)
        if not _DECIMAL_NUMBER.fullmatch(candidate)
    )


def _contains_datetime(text: str, value: str) -> bool:
    """Return whether `value` consists only of a date, a time or both, and `text` states them."""
    remainder = value
    value_times = list(iter_time_candidates(value))
    for _, matched_text in value_times:
        remainder = remainder.replace(matched_text, " ")
    value_dates = list(iter_date_candidates(remainder))
    longest_match = max((matched_text for _, matched_text in value_dates), key=len, default="")
    if re.search(r"\w", _WEEKDAY_OR_CONNECTOR.sub("", remainder.replace(longest_match, " ", 1))):
        return False
    text_times = {time for time, _ in iter_time_candidates(text)}
    if value_dates:
        text_times.add((0, 0))  # A date with no time is often serialized as midnight.
    if not text_times.issuperset(time for time, _ in value_times):
        return False
    if not value_dates:
        return bool(value_times)
    text_dates = {date for date, _ in iter_date_candidates(text)}
    without_days = {(year, month, None) for year, month, _ in text_dates}
    without_years = {(None, month, day) for _, month, day in text_dates}
    text_dates |= without_days | without_years
    return any(date in text_dates for date, matched_text in value_dates if matched_text == longest_match)
