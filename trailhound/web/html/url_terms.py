"""Finds the words in a page's text that are no content: dates, counts, and terms repeated from its URL."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote_plus

from trailhound.text.dates import NUMERIC_DATE_REGEX, PERIOD_WORDS, WORD_REGEX, split_words_without_dates
from trailhound.web.html.visible_text import make_word_set

_FILTER_KEYS = make_word_set(
    """sort sortby order orderby dir filter filters facet fq q query search color colour size brand material
    price min max minprice maxprice rating limit"""
)
_ID_KEY = re.compile(r"id$|^(?:p|n|no|nr|num|number|item|product|sku|code|ref|slug|title|name)$")
_SESSION_KEY = re.compile(r"^(?:s|sid|token|visit|visitor)$|(?<!as)sess")
_MIN_SESSION_ID_LENGTH = 8
_TIMESTAMP_KEYS = make_word_set("t ts time timestamp start end from to")
_COUNTED = (
    r"results?|items?|products?|match(?:es)?|matching|hits?|entries|records|listings?|found|views|visitors"
    r"|ms|seconds?|minutes?|hours?|ergebnisse?|treffer|artikel|produkte|résultats?|produits?|articles"
    r"|resultados?|productos?|produtos?|risultati|prodotti|resultaten|результат\w*|товар\w+"
)
_VOLATILE = re.compile(
    rf"(?<![\w.,])\d[\d.,]{{0,12}}\+? ?(?:(?:{_COUNTED})\b|件|个|개)|\(\d{{1,3}}\)"
    r"|\b\d{1,9}(?: ?(?:-|–|to) ?\d{1,9})? (?:of|von|sur|de|di|van|из) \d[\d.,]*"
    r"(?: (?:results|items|products))?"
    r"|\b(?:showing|found|results|matches):? \d[\d.,]*"
    r"|\b(?:session|sid|token|visitor|request|trace|ray)(?: ?id)?(?: is)?\W{1,3}(?=[a-z-]{0,40}\d)[\w-]{8,}"
)
_TIME_SEPARATOR = re.compile(r"(?<=\d)(?<!:\d\d):(?=\d\d(?![:\d]))")
"""The colon of a time without seconds. Such a time is content, so it must not be removed with the dates."""
_NUMBER = re.compile(r"\d+")
_YEAR = re.compile(r"1[5-9]\d\d|2\d{3}")


class UrlTermFilter:
    """Removes from a page's text the words that repeat its URL's dates, filters and session ids."""

    def __init__(self, url: str, *, is_variant: bool = False) -> None:
        """If `is_variant`, every parameter that is not an id counts as a filter."""
        self._id_words: set[str] = set()
        self._ignored_words: set[str] = set()
        path, _, query = url.split("/", 3)[3].lower().partition("?")
        undated = NUMERIC_DATE_REGEX.sub("", path)
        self.is_dated = undated != path
        """Whether the URL contains a date."""
        for key, value in _iter_path_parameters(undated):
            self._classify_parameter(key, value, is_known_filter=is_variant and value.isalpha())
        parameters = [unquote_plus(pair).partition("=")[::2] for pair in query.split("&") if pair]
        has_year = any(key == "y" and _YEAR.fullmatch(value) for key, value in parameters)
        has_id = any(_ID_KEY.search(key) for key, _ in parameters)
        for key, value in parameters:
            key = "date" if has_year and key in ("y", "m", "d", "w") else key
            is_part_of_id = _ID_KEY.search(key) or (has_id and value.isdigit())
            self._classify_parameter(key, value, is_known_filter=is_variant and not is_part_of_id)
        self._ignored_words -= self._id_words

    def _classify_parameter(self, key: str, value: str, *, is_known_filter: bool) -> None:
        key_words, value_words = WORD_REGEX.findall(key), WORD_REGEX.findall(value)
        if _is_date(key, key_words, value):
            self.is_dated = True
            self._ignored_words.update(value_words, (word.lstrip("0") for word in value_words))
        elif is_known_filter or _is_filter(key_words, value) or _is_session(key, value):
            self._ignored_words.update(key_words, value_words)
        else:
            self._id_words.update(value_words, _NUMBER.findall(value))

    @property
    def has_terms(self) -> bool:
        """Whether the URL has a date, filter or session id that text without digits may repeat."""
        return self.is_dated or bool(self._ignored_words)

    def split_words(self, text: str) -> list[str]:
        """Return the words of lower-case `text`, without dates, counts and the URL's terms."""
        text = _TIME_SEPARATOR.sub("h", text) if ":" in text else text
        words = split_words_without_dates(_VOLATILE.sub(self._keep_ids, text))
        return [word for word in words if word not in self._ignored_words and not self.is_year_term(word)]

    def are_ids(self, words: Iterable[str]) -> bool:
        """Return whether all of `words` are among the URL's identifying words."""
        return self._id_words.issuperset(words)

    def is_year_term(self, word: str) -> bool:
        """Return whether `word` is a year on a page whose URL is dated."""
        is_year = self.is_dated and len(word) >= 4 and (word in self._ignored_words or _YEAR.fullmatch(word))
        return bool(is_year) and word not in self._id_words

    def _keep_ids(self, volatile: re.Match[str]) -> str:
        """Replace a volatile match with its first number if that is an id, as "17 of 500" at /item/17."""
        numbers = [
            word for word in WORD_REGEX.findall(volatile[0])[:1] if word.isdigit() and word in self._id_words
        ]
        return f" {''.join(numbers)} "


def _iter_path_parameters(path: str) -> Iterator[tuple[str, str]]:
    """Yield (key, value) for each path segment. The key is its prefix (`size-9`) or the previous segment."""
    previous_segment = ""
    for segment in map(unquote_plus, re.split(r"[/;]", path)):
        start, *rest = re.split(r"[-_=:]", segment, maxsplit=1)
        is_named = rest and (start in _FILTER_KEYS or "=" in segment)
        yield (start, rest[0]) if is_named else (previous_segment, segment)
        previous_segment = "" if is_named else segment


def _is_date(key: str, key_words: list[str], value: str) -> bool:
    if not PERIOD_WORDS.isdisjoint(key_words) or key == "cal":
        return not _ID_KEY.search(key) and value.lstrip("-")[:1].isdigit()
    is_timestamp = key in _TIMESTAMP_KEYS and value.isdigit() and len(value) in (10, 13)
    return is_timestamp or NUMERIC_DATE_REGEX.fullmatch(value) is not None


def _is_filter(key_words: list[str], value: str) -> bool:
    # Some sites route by the query, as in ?q=node/17 or ?order_id=17, and /order/17 is a page.
    is_order = key_words == ["order"] and not value.isalpha()
    return (
        not _FILTER_KEYS.isdisjoint(key_words) and "id" not in key_words and "/" not in value and not is_order
    )


def _is_session(key: str, value: str) -> bool:
    return len(value) >= _MIN_SESSION_ID_LENGTH and _SESSION_KEY.search(key) is not None
