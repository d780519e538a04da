"""Parses one unambiguous date to ISO 8601, and removes dates from text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from itertools import groupby

from trailhound.text.date_grammar import (
    CAPTURED_MERIDIEM,
    DAY_MONTH_SEPARATOR,
    MERIDIEM,
    MONTH_AND_WEEKDAY_NAMES,
    MONTH_NAME,
    MONTH_SEPARATOR,
    OPTIONAL_SECONDS,
    ORDINAL_SUFFIXES,
    TRAILING_YEAR,
    YEAR_SEPARATOR,
    load_month_numbers,
    to_24_hour,
)

DATE_FORMATS = ("date", "date-time")
"""The JSON Schema formats that `parse_date` supports."""

_MAX_TEXT_LENGTH = 200
_ORDINAL_DAY = rf"(?P<day>\d\d?)(?:{ORDINAL_SUFFIXES}|º|\.)?"
_FULL_DATES = [
    re.compile(rf"(?<!\d){pattern}(?!\d)")
    for pattern in (
        rf"(?P<year>\d{{4}}){YEAR_SEPARATOR}(?P<month>\d\d?){MONTH_SEPARATOR}(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/](?P<year>\d{4})",
        rf"{_ORDINAL_DAY}{DAY_MONTH_SEPARATOR}{MONTH_NAME}{TRAILING_YEAR}",
        rf"\b{MONTH_NAME} {_ORDINAL_DAY}{TRAILING_YEAR}",
    )
]
_TIME = re.compile(
    rf"(?<!\d)(?P<hour>\d\d?)(?P<minutes_seconds>:\d\d{OPTIONAL_SECONDS}|(?= ?{MERIDIEM}))"
    rf"(?: ?{CAPTURED_MERIDIEM}| uhr)?(?: ?(?P<utc>z|utc|gmt)\b)?(?: ?(?P<offset>[+-]\d\d:?\d\d))?"
)
_ISO_DATETIME = re.compile(r"\d{4}-\d\d-\d\d(?:t\d\d:\d\d| \d\d:\d\d:\d\d)\S*")


def parse_date(text: str, format_: str, language: str) -> str:
    """Parse the only date in `text` and return it in ISO 8601. `format_` is one of DATE_FORMATS.

    Month names are recognized in English and in `language`. Raises ValueError if `text` has no date or
    several, or if the date is ambiguous or may be a range.
    """
    text = text.casefold()
    if len(text) > _MAX_TEXT_LENGTH:
        raise ValueError(f"text has {len(text)} characters; the maximum is {_MAX_TEXT_LENGTH}")
    ((parsed_date, remainder),) = set(_iter_full_dates(text, language))
    time_match = _TIME.search(remainder)
    if any(map(str.isdigit, _TIME.sub("", remainder, count=1))):
        raise ValueError(f"text {text!r} has digits besides its date and time, so it may be a range")
    if format_ == "date":
        return parsed_date.isoformat()
    if time_match is None:
        return datetime.combine(parsed_date, time()).isoformat()
    # `10:00-12:00` is a range, unless it follows `utc` or the whole text is in ISO 8601.
    offset = time_match["offset"] or ""
    if offset.startswith("-") and ":" in offset and not (time_match["utc"] or _ISO_DATETIME.fullmatch(text)):
        raise ValueError(f"text {text!r} may be a time range")
    if any(map(str.isalpha, remainder[time_match.end() :])):
        raise ValueError(f"text {text!r} has a word after the time, which may be a time zone")
    return datetime.combine(parsed_date, _parse_time(time_match)).isoformat()


def _iter_full_dates(text: str, language: str) -> Iterator[tuple[date, str]]:
    """Yield each valid date that `text` may mean, with the rest of the text."""
    # Only two languages, because the same name can be a different month in a third.
    languages = " ".join(["en", *re.findall(r"^[a-z]{2,3}(?![a-z])", language.lower())])
    for match in (match for pattern in _FULL_DATES for match in pattern.finditer(text)):
        name = match["month"]
        for month in [int(name)] if name.isdecimal() else load_month_numbers(languages).get(name, ()):
            with suppress(ValueError):
                parsed_date = date(int(match["year"]), month, int(match["day"]))
                yield parsed_date, f"{text[: match.start()]} {text[match.end() :]}"


def _parse_time(match: re.Match[str]) -> time:
    hour = to_24_hour(int(match["hour"]), match["meridiem"])
    offset = match["offset"] or ("+00:00" if match["utc"] else "")
    return time.fromisoformat(f"{hour:02}{match['minutes_seconds'] or ':00'}{offset}")


_PERIOD_TEXT = """
    day week month year date calendar woche kw monat jahr datum kalender jour semaine mois année annee
    calendrier día dia semana mes mês año ano fecha calendario giorno settimana mese anno dag maand jaar
    день неделя месяц год"""
PERIOD_WORDS = frozenset(_PERIOD_TEXT.split())
"""Words for calendar periods, in common languages."""
YEAR_PATTERN = r"(?:19|2[0-2])\d\d"
_MONTH_NUMBER = r"(?:1[0-2]|0?[1-9])"
_DAY_NUMBER = r"(?:3[01]|[12]\d|0?[1-9])"
NUMERIC_DATE_REGEX = re.compile(
    r"(?=\d)(?<![a-z\d])(?:"
    rf"[12]\d{{3}}(?:[-/.]{_MONTH_NUMBER}(?:[-/.]{_DAY_NUMBER})?|-?w\d\d?)(?:t[\d:.]+z?)?"
    rf"|{_DAY_NUMBER}[-/.] ?{_DAY_NUMBER}[-/.] ?(?:[12]\d{{3}})"
    rf"|{_DAY_NUMBER}/{_DAY_NUMBER}/\d\d"
    rf"|{_MONTH_NUMBER}[-/.]{YEAR_PATTERN}"
    rf"|{YEAR_PATTERN}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
    rf"|\d\d?:\d\d{OPTIONAL_SECONDS}(?: ?[ap]m)?"
    r")(?![a-z\d])"
)
"""Matches a date, an ISO week or a time that is written in digits, in lower-case text."""
WORD_REGEX = re.compile(r"[^\W_]+")
_EAST_ASIAN_DATE = re.compile(
    r"\d{1,4} ?[年月日년월일]|[月火水木金土日]曜日?|[(（][月火水木金土日월화수목금토일][)）]"
    r"|(?:星期|周)[一二三四五六日天]|[월화수목금토일]요일|十?[一二三四五六七八九十]月"
)
_NUMBER_OR_CONNECTOR = re.compile(rf"\d{{1,5}}(?:{ORDINAL_SUFFIXES}|º)?|of|de|del|the|to")
_DATE_WORDS = MONTH_AND_WEEKDAY_NAMES | PERIOD_WORDS


def split_words_without_dates(text: str) -> list[str]:
    """Split lower-case `text` into words, omitting dates and times.

    A bare number is omitted only if it is in a run of words with a month, weekday or period name.
    """
    text = NUMERIC_DATE_REGEX.sub(" ", text)
    words = WORD_REGEX.findall(text if text.isascii() else _EAST_ASIAN_DATE.sub(" ", text))
    if _DATE_WORDS.isdisjoint(words):
        return words
    runs = (list(run) for _, run in groupby(words, key=_is_possible_date_part))
    return [word for run in runs if _DATE_WORDS.isdisjoint(run) for word in run]


def _is_possible_date_part(word: str) -> bool:
    return word in _DATE_WORDS or _NUMBER_OR_CONNECTOR.fullmatch(word) is not None
