"""Recognizes a former price by its class, since the style that strikes it through is usually external."""

import re
from collections.abc import Callable

from trailhound.text.numbers import NUMBER_REGEX
from trailhound.web.html.elements import BLOCK_TAGS, Element

# `regular` and `original` are omitted, because many shops also use them for the current price.
_OLD = r"(?:old|was|former|previous|compare(?:[-_]?at)?|strike(?:[-_]?through)?|struck|crossed(?:[-_]?out)?)"
_OLD_PRICE_CLASS = re.compile(
    rf"(?:^|[-_]){_OLD}[-_]*price|price(?:-?\w+-)?[-_]*{_OLD}$|(?:^|^[\w-]+-)line-?through$", re.IGNORECASE
)
_BARE_OLD_CLASS = re.compile(rf"(?:is-|text-)?{_OLD}", re.IGNORECASE)
# A class such as `has-old-price` describes another element.
_MODIFIER_CLASS = re.compile(r"(?:^|[-_])(?:has|no|not|with|without|show|hide)[-_]", re.IGNORECASE)
_OLD_CLASS_PREFILTER = re.compile(rf"{_OLD}|through", re.IGNORECASE)
_RECORD_TAGS = ("a", "li", "tr", "article")
_MAX_CLASS_NAME_LENGTH = 80
_MAX_PRICE_LENGTH = 60


def is_old_price(element: Element, get_text: Callable[[Element], str]) -> bool:
    """Return whether `element` has the class of a former price, and `get_text` gives one number for it."""
    if not _OLD_CLASS_PREFILTER.search(class_attribute := element.get("class", "")):
        return False
    class_names = [
        name
        for name in class_attribute.split()
        if len(name) <= _MAX_CLASS_NAME_LENGTH and not _MODIFIER_CLASS.search(name)
    ]
    # On a whole record, a bare `old` describes the item and not its price.
    is_leaf = element.tag not in _RECORD_TAGS and not any(child.tag in BLOCK_TAGS for child in element)
    if not any(
        _OLD_PRICE_CLASS.search(name) or (is_leaf and _BARE_OLD_CLASS.fullmatch(name)) for name in class_names
    ):
        return False
    # Require exactly one number, because a wrapper with such a class may also contain the new price.
    # Removing `^` joins superscript cents to their price.
    text = get_text(element)
    return len(text) <= _MAX_PRICE_LENGTH and len(NUMBER_REGEX.findall(text.replace("^", ""))) == 1
