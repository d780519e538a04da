"""Finds dates, times, durations, emails, phone numbers, addresses and numbers in one line of text."""

import re
from functools import cache

from trailhound.text.date_grammar import load_month_numbers
from trailhound.web.domains import load_suffix_list

_LANGUAGES = "en de fr es it pt nl sv da pl cs ro tr ru uk id"
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,4}\.[a-zA-Z]{2,12}\b")
_RESERVED_SUFFIXES = ("example", "test", "invalid", "local", "internal")
_PHONE = re.compile(r"(?<![\w.,/$€£#-])(?:\+ ?|\(\+?)?\d(?:[ ).–-]{0,3}\(?\d){6,14}(?![\d/]|[.,]\d)")
_NOT_PHONE = re.compile(
    r"\d{4} ?[-–] ?\d{4}|\d{5}-\d{4}|\d{4}[-.]\d\d[-.]\d\d.*|\d\d?[-.]\d\d?[-.]\d{4}.*|\d+\.\d+"
)
_TIME = r"\d\d?(?:[:h]\d\d(?: ?[ap]\.?m\b\.?| Uhr)?| ?[ap]\.?m\b\.?| Uhr)"
_TIME_RANGE = re.compile(rf"(?<![\d:]){_TIME}(?: ?(?:[-–]|to) ?{_TIME})?", re.IGNORECASE)
_DURATION_PART = (
    r"\d+(?:[.,]\d+)?\+?(?: ?(?:[-–]|to) ?\d+)?[ -]?(?:(?:sec|second|min|minute|h|hr|hour|day|week|month|year"
    r"|semester|stunde|minuten|tage?|woche|monate?|jahre?|heure|jour|semaine|mois|hora|día|dia|semana|mes"
    r"|meses"
    r"|минут|час|часа|часов|дней|дня)[sn]?\b|分|時間|週間)"
)
_DURATION = re.compile(rf"{_DURATION_PART}(?: {_DURATION_PART})?(?! ago)", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*(?:[kKM]\b)?")
_ADDRESS = re.compile(
    r"\d.*\b(?:street|st|avenue|ave|road|rd|boulevard|blvd|drive|dr|lane|ln|way|suite|hwy|highway|parkway"
    r"|pkwy"
    r"|square|plaza|rue|floor)\b|(?:stra(?:ß|ss)e|str\.|weg|platz|straat|gatan|calle|avenida|rua|via"
    r"|ул\.).*\d"
    r"|\b(?-i:[A-Z]{2},? \d{5}|[A-Z]{1,2}\d\w? \d[A-Z]{2})\b|\bP\.? ?O\.? Box|〒",
    re.IGNORECASE,
)
_RELATIVE_DATE = (
    r"(?:\d+|an?) ?(?:[smhdwy]|mo|(?:sec|second|min|minute|hr|hour|day|week|month|year)s?) ago"
    r"|vor \d+ \w+|il y a \d+ \w+|hace \d+ \w+|\d+ \w+ назад|^(?:today|yesterday|tomorrow)\b"
)


@cache
def _compile_date_regex() -> re.Pattern[str]:
    names = sorted((name for name in load_month_numbers(_LANGUAGES) if len(name) > 2), key=len, reverse=True)
    month = rf"(?<![^\W\d])(?:{'|'.join(map(re.escape, names))})(?![^\W\d])\.?"
    day = r"(?<![\d:])[0-3]?\d(?![\d:])(?:st|nd|rd|th|er|º|\.)?"
    year = r"(?:,? (?:del? )?(?:(?:19|20)\d\d|['’]\d\d)(?![\d:]))"
    to = r" ?(?:[-–—]|to|bis) ?"
    day_first = rf"{day}(?:{to}{day})?[ -]?(?:of |de )?{month}(?:{year}|-\d{{2,4}})?"
    month_first = rf"{month} ?{day}(?:{to}{day}(?! {month}))?(?:{year}| [2-3]\d$)?"
    numeric = (
        r"(?<![\d./-])(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))(?![\d/]|\.\d)"
        r"|(?:\d{4} ?[年년] ?)?\d\d? ?[月월] ?\d\d? ?[日일]"
    )
    date = rf"(?:{numeric}|{month_first}|{day_first}|{month}{year})"
    return re.compile(rf"{date}(?:{to}{date})?|{_RELATIVE_DATE}", re.IGNORECASE)


def find_date(text: str) -> str:
    """Return the first date or range of dates in `text`, or ""."""
    has_hint = len(text) < 12 or any(map(str.isdigit, text)) or " ago" in text
    return _get_match_text(_compile_date_regex().search(text)) if has_hint else ""


def find_time(text: str) -> str:
    return _get_match_text(_TIME_RANGE.search(text))


def find_duration(text: str) -> str:
    return _get_match_text(_DURATION.search(text))


def find_email(text: str) -> str:
    """Return the first address in `text` that has a known top-level domain, so not `logo@2x.png`, or ""."""
    addresses = (match[0] for match in _EMAIL.finditer(text)) if "@" in text else ()
    return next((address for address in addresses if _has_known_suffix(address.partition("@")[2])), "")


def _has_known_suffix(domain: str) -> bool:
    is_reserved = domain.lower().rpartition(".")[2] in _RESERVED_SUFFIXES
    return is_reserved or load_suffix_list().publicsuffix(domain, accept_unknown=False) is not None


def find_phone(text: str) -> str:
    """Return the first sequence of 7 to 15 digits that is grouped like a phone number, or ""."""
    numbers = (match[0] for match in _PHONE.finditer(text))
    return next((number for number in numbers if not _NOT_PHONE.fullmatch(number)), "")


def find_number(text: str) -> str:
    """Return the only number in `text`, or "". A scale, as in `4.5 out of 5`, is not a second number."""
    numbers = _NUMBER.findall(re.sub(r"(?<=\d) ?(?:/|out of|von|sur|de) ?(?:5|10|100)(?:\.0)?\b", "", text))
    return numbers[0] if len(numbers) == 1 else ""


def find_address(text: str) -> str:
    """Return `text` if it has the parts of a postal address, or ""."""
    return text if len(text) < 160 and _ADDRESS.search(text) else ""


def _get_match_text(match: re.Match[str] | None) -> str:
    return match[0].strip() if match else ""
