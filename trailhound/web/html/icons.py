"""Reads the meaning of icons: their accessible labels, and the yes or no of a check mark or a cross."""

import re
from functools import lru_cache
from itertools import islice

from trailhound.web.html.elements import Element, compile_xpath, make_word_set

ICON_TAGS = make_word_set("i span svg img em")

_YES_NAMES = make_word_set("check checkmark tick yes done ok included")
_NO_NAMES = make_word_set("times cross xmark x close no cancel remove minus dash ban excluded")
_WORD = re.compile(r"[a-z0-9]+")
# Spacing utilities such as `space-x-2` and `no-wrap` contain the names of icons.
_UTILITY_CLASS = re.compile(r"\S*-x-(?:\d|\[|auto|full)\S*|\bno-\S+")
_MAX_ICON_ELEMENTS = 6
_MAX_NAMES_LENGTH = 1000
_ACCESSIBLE_LABEL = compile_xpath(
    "normalize-space((.//img/@alt | .//@aria-label | .//svg/title | .//*/@title)[normalize-space()][1])"
)
_NAME_ATTRIBUTES = make_word_set("class data-icon data-lucide data-feather name href xlink:href src")


@lru_cache(maxsize=4096)
def classify_icon_name(names: str) -> bool | None:
    """Return True if the lower-case `names` are those of a check mark, False for a cross, or else None."""
    words = _WORD.findall(_UTILITY_CLASS.sub("", names))
    is_yes, is_no = not _YES_NAMES.isdisjoint(words), not _NO_NAMES.isdisjoint(words)
    if is_yes == is_no:
        return None
    return is_yes and "not" not in words


def get_icon_label(cell: Element) -> str:
    """Return the accessible label of the first labelled element in `cell`, or ""."""
    label: str = _ACCESSIBLE_LABEL(cell)
    return label


def read_boolean_icon(cell: Element) -> str:
    """Return the label of the check mark or cross in the textless `cell`, or else `yes` or `no`.

    Return "" if there is no such icon, or if it is a button, such as one that removes the row.
    """
    elements = list(islice(cell.iter(), _MAX_ICON_ELEMENTS)) if len(cell) else [cell]
    if any(element.tag in ("a", "button") for element in elements):
        return ""
    for element in reversed(elements):
        attributes = dict(element.items())
        if attributes.get("type") == "checkbox" and "disabled" in attributes:
            return "yes" if "checked" in attributes else "no"
        classes = attributes.get("class", "").rpartition("/")[2]
        if element is cell and classes not in ("yes", "no"):
            break
        names = [value.rpartition("/")[2] for name, value in attributes.items() if name in _NAME_ATTRIBUTES]
        if "material-" in classes:
            names.append(element.text or "")
        is_yes = classify_icon_name(" ".join(names)[:_MAX_NAMES_LENGTH].lower())
        if is_yes is not None:
            return get_icon_label(cell) or ("yes" if is_yes else "no")
    return ""
