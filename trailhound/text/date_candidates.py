"""Finds every date and time that a normalized text may mean, including partial and ambiguous ones."""

import re
from collections.abc import Iterator

from trailhound.text.date_grammar import (
    CAPTURED_MERIDIEM,
    DAY_MONTH_SEPARATOR,
    ENGLISH_ORDINAL_SUFFIXES,
    MERIDIEM,
    MONTH_NAME,
    MONTH_SEPARATOR,
    OPTIONAL_SECONDS,
    ORDINAL_SUFFIXES,
    TRAILING_YEAR,
    YEAR_SEPARATOR,
    load_month_numbers,
    to_24_hour,
)
from trailhound.text.tokens import normalize_text

PartialDate = tuple[int | None, int, int | None]
"""Year, month and day. The year or the day is None if the text omits it."""

_LANGUAGES = "en de fr es it pt nl sv da nb fi pl cs ro hu tr ru uk el id ar he"
_CENTURY_PIVOT = 70
"""A two-digit year below this is in the 2000s, any other in the 1900s."""
_YEAR_FIRST_DATE = re.compile(
    rf"(?<![\d.])(\d{{4}}){YEAR_SEPARATOR}(\d\d?)(?!\d)(?:{MONTH_SEPARATOR}(\d\d?)(?!\d))?[月월日일]?"
)
_YEAR_LAST_DATE = re.compile(r"(?<![\d./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
# Normalization turns the suffix `º` into `o`.
_DAY = rf"(?<![\d:])(?P<day>\d\d?)(?![\d:])(?:{ORDINAL_SUFFIXES}|o|\.)?"
_OPTIONAL_END_DAY = rf"(?: ?- ?(?P<end_day>\d\d?)(?![\d:])(?:{ENGLISH_ORDINAL_SUFFIXES}|\.)?)?"
_YEAR = rf"{TRAILING_YEAR}(?!\d)"
_NAMED_MONTH_DATES = [
    re.compile(rf"{_DAY}{_OPTIONAL_END_DAY}{DAY_MONTH_SEPARATOR}{MONTH_NAME}(?:{_YEAR})?"),
    re.compile(rf"\b{MONTH_NAME} {_DAY}{_OPTIONAL_END_DAY}(?:{_YEAR})?"),
    re.compile(rf"(?P<year>\d{{4}})[. -]+{MONTH_NAME}[ -]{_DAY}"),
    re.compile(rf"\b{MONTH_NAME}{_YEAR}"),
]
_TIME = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?)"
    rf"(?:[:h](?P<minute>\d\d){OPTIONAL_SECONDS}(?!\d)"
    rf"|(?:\.(?P<dotted_minute>\d\d))?(?= ?(?:{MERIDIEM}|uhr|h\b)))"
    rf" ?(?:{CAPTURED_MERIDIEM}|uhr|h\b|z\b|(?<=:\d\d:\d\d)[+-]\d\d:\d\d)?"
)


def iter_date_candidates(normalized_text: str) -> Iterator[tuple[PartialDate, str]]:
    """Yield each possible date with its matched text. `03/04/2026` and `4-6 march` yield two each."""
    for match in _YEAR_FIRST_DATE.finditer(normalized_text):
        yield from _yield_if_valid(match[0], year=match[1], month=int(match[2]), day=match[3])
    for match in _YEAR_LAST_DATE.finditer(normalized_text):
        first, separator, second, year = match.groups()
        if len(year) == 2:
            year = ("20" if int(year) < _CENTURY_PIVOT else "19") + year
        yield from _yield_if_valid(match[0], year=year, month=int(second), day=first)
        if separator != ".":
            yield from _yield_if_valid(match[0], year=year, month=int(first), day=second)
    for pattern in _NAMED_MONTH_DATES:
        for match in pattern.finditer(normalized_text):
            groups = match.groupdict()
            for month in load_month_numbers(_LANGUAGES, normalize_text).get(groups["month"], ()):
                for day in {groups.get("day"), groups.get("end_day") or groups.get("day")}:
                    yield from _yield_if_valid(match[0], year=groups["year"], month=month, day=day)


def iter_time_candidates(normalized_text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Yield each time as (hour, minute) on the 24-hour clock, with its matched text."""
    for match in _TIME.finditer(normalized_text):
        hour = to_24_hour(int(match["hour"]), match["meridiem"])
        yield (hour, int(match["minute"] or match["dotted_minute"] or 0)), match[0]


def _yield_if_valid(
    matched_text: str, *, year: str | None, month: int, day: str | None
) -> Iterator[tuple[PartialDate, str]]:
    if 1 <= month <= 12 and 1 <= int(day or 1) <= 31:
        yield (int(year) if year else None, month, int(day) if day else None), matched_text
