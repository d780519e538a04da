"""The clauses of a condition on one record. A value that is unknown or doubtful satisfies none of them."""

import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from trailhound.text.currencies import CURRENCY_PATTERN, CURRENCY_TABLE, SYMBOLS_BY_ALIAS
from trailhound.text.numbers import parse_number

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "less than": operator.lt,
    "at most": operator.le,
    "exactly": operator.eq,
    "at least": operator.ge,
    "more than": operator.gt,
}
PERIOD_PATTERNS = {
    "hour": r"hour(?:ly)?|hr",
    "day": r"day|daily",
    "week": r"week(?:ly)?|wk",
    "month": r"month(?:ly)?|mo",
    "quarter": r"quarter(?:ly)?",
    "year": r"year(?:ly)?|yr|annual(?:ly)?|annum",
}
_SYMBOLS_BY_NAME = SYMBOLS_BY_ALIAS | {"us$": "$"}
_SYMBOLS_BY_NAME |= {currency.code.lower(): currency.symbol for currency in CURRENCY_TABLE if currency.symbol}
# A prefix makes another currency of the dollar sign, as in `CA$` and `R$`.
_CURRENCY = re.compile(
    rf"[A-Z]{{1,3}}\$|{CURRENCY_PATTERN}|(?<![^\W\d])(?i:{'|'.join(SYMBOLS_BY_ALIAS)})(?![^\W\d])"
)
_CODE_AFTER_DOLLARS = re.compile(r"\$ ?[\d.,]+ ?(?!USD)([A-Z]{3})\b|\b(?!USD)([A-Z]{3}) \$")
_PLACEHOLDER = re.compile(
    r"\W*(?:n/?a|no|none|null|false|unknown|tb[acd]|to be \w+|coming soon|not \w+(?: yet)?|on request)?\W*",
    re.IGNORECASE,
)
_NUMBER_WITH_SHORT_UNITS = re.compile(
    r"[^\d\s]{0,3} ?\d[\d.,']*(?: \d{3}(?:[.,]\d+)?)* ?[^\d\s]{0,4}(?: ?(?:/|per |an? ) ?[^\W\d]+)*"
)
_DISCOUNT = re.compile(r"%|\b(?:off|save|discount|was|credit)\b", re.IGNORECASE)
_OPEN_RANGE = re.compile(
    r"\b(?:from|up to|start\w*|under|over|than|least|most|about|around|approx|ab|bis|dès|partir|desde)\b"
    r"|[+<>~≈≤≥〜～]",
    re.IGNORECASE,
)


class Clause(Protocol):
    """A test of one field. `str` gives its description."""

    def is_satisfied_by(self, data: Mapping[str, Any], quote: str) -> bool:
        """Return whether the record with `data` and `quote` passes the test."""


@dataclass(frozen=True)
class RecordCondition:
    """Holds for a record that satisfies all of `clauses`."""

    clauses: tuple[Clause, ...]

    def __str__(self) -> str:
        return " and ".join(map(str, self.clauses))

    def is_satisfied_by(self, data: Any, quote: str = "") -> bool:
        return isinstance(data, dict) and all(clause.is_satisfied_by(data, quote) for clause in self.clauses)


@dataclass(frozen=True)
class HasValue:
    """The field is not null, empty, false or a placeholder such as `N/A`."""

    field: str

    def __str__(self) -> str:
        return f"{self.field} has a value"

    def is_satisfied_by(self, data: Mapping[str, Any], quote: str) -> bool:
        return _is_stated(data.get(self.field))


@dataclass(frozen=True)
class HasAmount:
    """The field is a number, an amount of money or `Free`, and not a text such as `Contact us`."""

    field: str

    def __str__(self) -> str:
        return f"{self.field} is an amount"

    def is_satisfied_by(self, data: Mapping[str, Any], quote: str) -> bool:
        value = data.get(self.field)
        if not isinstance(value, str):
            return _is_number(value)
        text = _normalize_text(value)
        if _DISCOUNT.search(text) and not _CURRENCY.match(text):
            return False
        if re.search(r"\d", text) and find_currencies(text):
            return True
        return text.casefold() == "free" or (len(text) < 40 and _is_bare_amount(text))


@dataclass(frozen=True)
class EqualsText:
    """The whole field is `text`, apart from case, spacing, trademark signs and a trailing `noun`."""

    field: str
    text: str
    noun: str = ""

    def __str__(self) -> str:
        return f'{self.field} is "{self.text}"'

    def is_satisfied_by(self, data: Mapping[str, Any], quote: str) -> bool:
        value = data.get(self.field)
        if not (isinstance(value, str) or _is_number(value)):
            return False
        expected = _normalize_text(self.text).casefold()
        return _normalize_text(str(value)).casefold() in (expected, f"{expected} {self.noun}")


@dataclass(frozen=True)
class ComparesTo:
    """The field has one number, in `currency` and for no other period than `period`, within a bound."""

    field: str
    comparison: str
    """A key of COMPARISONS."""
    bound: float
    currency: str | None = None
    period: str | None = None
    """A key of PERIOD_PATTERNS."""
    declared_currency: str | None = None
    """The currency that the field's description names."""

    def __str__(self) -> str:
        currency = self.currency or ""
        amount = f"{self.bound} {currency.upper()}" if currency.isalpha() else f"{currency}{self.bound}"
        return f"{self.field} is {self.comparison} {amount}"

    def is_satisfied_by(self, data: Mapping[str, Any], quote: str) -> bool:
        value = data.get(self.field)
        number = self._parse_value(_normalize_text(value)) if isinstance(value, str) else value
        if not (isinstance(number, int | float) and _is_number(number)):
            return False
        if self.currency and self._find_record_currencies(data, quote) != {self.currency}:
            return False
        return COMPARISONS[self.comparison](number, self.bound)

    def _parse_value(self, text: str) -> float | None:
        """Return the number in `text`, or None if it is a range, a discount or for another period."""
        if _OPEN_RANGE.search(text) or (self.currency and _DISCOUNT.search(text)):
            return None
        if self.period and find_periods(text) - {self.period}:
            return None
        try:
            return parse_number(text)
        except ValueError:
            return None

    def _find_record_currencies(self, data: Mapping[str, Any], quote: str) -> set[str]:
        """Return the currencies in the value and a `currency` field, else the quote, else the description."""
        stated = find_currencies(str(data[self.field]))
        if currency_value := data.get("currency"):
            stated |= find_currencies(str(currency_value)) or {str(currency_value)}
        return stated or find_currencies(quote) or {self.declared_currency or ""}


def find_currencies(text: str) -> set[str]:
    """Return the currencies that `text` names: the symbol of each, or else its name in lower case."""
    names = {name.lower() for name in _CURRENCY.findall(text)}
    names |= {(after or before).lower() for after, before in _CODE_AFTER_DOLLARS.findall(text)}
    return {_SYMBOLS_BY_NAME.get(name, name) for name in names}


def find_periods(text: str) -> set[str]:
    """Return the keys of PERIOD_PATTERNS that `text` names."""
    return {
        period
        for period, pattern in PERIOD_PATTERNS.items()
        if re.search(rf"\b(?:{pattern})s?\b", text, re.IGNORECASE)
    }


def _normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", re.sub("[™®©]", "", text)).split())


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_bare_amount(text: str) -> bool:
    """Return whether `text` is a number with at most an unlisted currency and a unit, as in `990 Ft/hó`."""
    is_duration = bool(find_periods(re.split(r"/|\bper\b|\ban?\b", text)[0]))
    return bool(_NUMBER_WITH_SHORT_UNITS.fullmatch(text)) and not is_duration and "%" not in text


def _is_stated(value: Any) -> bool:
    if isinstance(value, str):
        return not _PLACEHOLDER.fullmatch(value[:100])
    if isinstance(value, dict | list):
        return any(map(_is_stated, value.values() if isinstance(value, dict) else value))
    return value is not None and value is not False
