"""Recognizes a question that asks for a number, which a passage without one cannot answer."""

import re

_NUMBER_QUESTION = re.compile(
    r"\bhow (many|much|long|old|often|far|fast|big|large|deep|high)\b"
    r"|\b(what|which) (year|date|day|port|version|percentage|share|number|temperature|size|price)\b"
    r"|\bwhen (was|did)\b"
    r"|\bwie ?(viel|lange|oft|alt|groß)|\bcombien\b|\bcu[aá]nt[oa]s?\b|\bquant[oaie]s?\b|\bhoeveel\b"
    r"|\bсколько\b|いくら|いくつ|何[年日個回秒分]|多少",
    re.IGNORECASE,
)
_NAME_QUESTION = re.compile(r"\b(which|what|welche[mnrs]?|quel(le)?s?|qué|cuál|quale|welke?)\b", re.I)
_SENTENCE = re.compile(r"[^.?!。？]+")
_NUMBER = re.compile(r"\d|\b(two|three|four|five|six|seven|eight|nine|ten|twelve|hundred|thousand)\b", re.I)


def asks_for_number(question: str) -> bool:
    """Return whether a sentence asks for a number. "Which option sets how many..." asks for a name."""
    matches = map(_NUMBER_QUESTION.search, _SENTENCE.findall(question))
    return any(match and not _NAME_QUESTION.search(match.string, 0, match.start()) for match in matches)


def contains_number(text: str) -> bool:
    return _NUMBER.search(text) is not None
