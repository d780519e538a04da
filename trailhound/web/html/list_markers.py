"""Numbers the items of ordered lists as a browser does."""

import re

from trailhound.web.html.elements import Element

_INTEGER = re.compile(r"\s*(-?[0-9]{1,8})(?![0-9])")
_ROMAN_NUMERALS = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_MAX_ROMAN_NUMBER = 3999


class ListCounters:
    """The current number of each ordered list of a page."""

    def __init__(self) -> None:
        self._numbers: dict[Element, int] = {}

    def advance_counter(self, item: Element) -> str:
        """Return the number of the next `item`, such as `3`, `c` or `III`, or "" in an unordered list."""
        parent = item.getparent()
        if parent is None or parent.tag != "ol":
            return ""
        is_reversed = parent.get("reversed") is not None
        if match := _INTEGER.match(
            item.get("value") or ("" if parent in self._numbers else parent.get("start", ""))
        ):
            number = int(match[1])
        elif parent in self._numbers:
            number = self._numbers[parent] + (-1 if is_reversed else 1)
        else:
            number = len(parent.findall("li")) if is_reversed else 1
        self._numbers[parent] = number
        return _format_number(number, item.get("type") or parent.get("type", "1"))


def _format_number(number: int, list_type: str) -> str:
    if list_type not in ("a", "A", "i", "I") or not 0 < number <= _MAX_ROMAN_NUMBER:
        return str(number)
    text = ""
    if list_type in ("i", "I"):
        for value, numeral in _ROMAN_NUMERALS:
            count, number = divmod(number, value)
            text += numeral * count
    while number:
        number, index = divmod(number - 1, 26)
        text = chr(ord("a") + index) + text
    return text.upper() if list_type.isupper() else text
